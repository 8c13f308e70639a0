"""Lint's check of the layers, on a tiny project, and what the architecture page says of the real one."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
TABLE = """
## Layers

| `lib/base` | | |
| `checks/NAME` | | `lib/base` |
| `src/cli` | | `lib/base` |
"""
SOURCES = {"lib/base": "void low() {}", "checks/one": "void low(); void one() { low(); }",
           "checks/two": "void two() {}", "src/cli": "void low(); void high() { low(); }"}


def problems_of(folder, table=TABLE, includes="", **changed):
    (folder / "docs").mkdir()
    (folder / "docs/architecture.md").write_text(table)
    build, units = folder / "build", []
    (build / "libhost.a.p").mkdir(parents=True)
    for layer, source in SOURCES.items():
        (folder / layer).mkdir(parents=True)
        (folder / layer / "own.hpp").write_text(includes if layer == "lib/base" else "")
        name = layer.split("/")[1]
        (folder / layer / "own.cpp").write_text("namespace cc { %s }" % changed.get(name, source))
        subprocess.run([PROJECT / "scripts/unite", build / f"{name}.cpp", f"../{layer}/own.cpp"], check=True)
        units.append({"file": f"{name}.cpp", "output": f"libhost.a.p/{name}.o"})
        subprocess.run([*os.environ.get("CXX", "c++").split(), "-c", units[-1]["file"], "-o", units[-1]["output"]], cwd=build,
                       check=True)
    (build / "compile_commands.json").write_text(json.dumps(units))
    ended = subprocess.run([PROJECT / "scripts/check-layers", folder, build], capture_output=True, text=True)
    assert (ended.returncode == 0) == (ended.stderr == "")
    return ended.stderr


def test_a_true_table_passes(tmp_path):
    assert problems_of(tmp_path) == ""


@pytest.mark.parametrize("change, problem", [
    ({"base": "void high(); void low() { high(); }"}, "lib/base may not use src/cli: it needs cc::high()"),
    ({"two": "void one(); void two() { one(); }"}, "checks/two may not use checks/one"),
    ({"includes": '#include "cli/own.hpp"\n'}, "lib/base/own.hpp includes cli/own.hpp"),
    ({"cli": "void high() {}"}, "src/cli does not use lib/base"),
    ({"base": "void high(); void low() { high(); }", "table": TABLE.replace("| | |", "| | `src/cli` |")}, "not in a row above"),
], ids=["a call with no include", "between checks", "an include", "a stale row", "a cycle"])
def test_a_false_table_fails(tmp_path, change, problem):
    assert problem in problems_of(tmp_path, **change)


def test_the_page_lists_the_passes_in_their_order():
    source = (PROJECT / "src/verdict/passes.cpp").read_text().split("passes{")[1].split("};")[0]
    section = (PROJECT / "docs/architecture.md").read_text().split("\n## The verdict\n")[1].split("\n## ")[0]
    passes = re.findall(r"^ +// .*\n +(\w+),$", source, re.MULTILINE)
    assert len(passes) == source.count(",\n") and passes == re.findall(r"`(\w+)`", section.split("\n\n")[1])


def files_with(pattern):
    """Those of the program's sources that have the pattern outside their comments."""
    return {str(path.relative_to(PROJECT)) for top in ("include", "lib", "schedulers", "launchers", "checks", "src")
            for path in (PROJECT / top).rglob("*") if path.suffix in (".cpp", ".hpp", ".sh")
            and re.search(pattern, re.sub(r"// .*", "", path.read_text()))}


def test_slurms_variables_are_read_in_few_places():
    readers = {str(Path(file).parent) for file in files_with(r'["$](SLURMD?|SRUN)_')}
    assert readers == {"schedulers/slurm", "launchers/starters/slurm", "lib/process"}


def test_only_the_plan_and_the_last_guards_ask_what_is_harmless():
    callers = {str(Path(file).parent) for file in files_with(r"\b(harm_of_\w+|is_harmless_option|objection_to_container)\(")}
    assert callers == {"src/trial/plan", "src/trial/host", "lib/process"}


def test_the_contract_has_no_type_of_the_trial():
    homes = {str(Path(file).parent) for file in files_with(r"struct (TrialLine|TrialResult|Inquiry|ImageTrial) \{")}
    assert homes == {"src/trial/record"}
