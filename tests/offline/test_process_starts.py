"""docs/safety.md lists every place where a process is started."""
import re
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SOURCES = {str(path.relative_to(PROJECT)): path.read_text()
           for folder in ("lib", "src", "checks", "launchers", "schedulers", "include")
           for path in (PROJECT / folder).rglob("*.?pp")}


def files_with(pattern):
    return {name for name, source in SOURCES.items() if re.search(pattern, source)}


def test_nothing_else_goes_round_may_run():
    starts = files_with(r"\b(f?exec[lv]\w*|posix_spawnp?|popen|system|wordexp)\([^)]")
    assert starts == {"lib/process/process.cpp", "lib/program/loader.cpp"}


def test_every_file_that_makes_a_command_is_listed():
    section = (PROJECT / "docs/safety.md").read_text().split("## Where a process is started")[1].split("\n## ")[0]
    listed = set(re.findall(r"`([\w/]+\.cpp)`", section)) - {"lib/process/permission.cpp"}
    assert files_with(r"\.role = Role::|\b(run|process)\(\s*\{\{|\bCommand (command|srun)\{(\{|\.argv)") == listed
