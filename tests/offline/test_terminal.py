"""What a person sees: lines that fit the terminal, and the corrected command after a mistake."""
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept

PROJECT = Path(__file__).parents[2]
DEMO = PROJECT / "examples/demo-snapshot.json"


def piped(*arguments, **options):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}, **options)


def on_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(ours, 65536):
                shown += more
        except OSError:
            os.close(ours)
    return re.sub(r"\x1b\[[0-9;]*m|\r", "", shown.decode())


@pytest.mark.parametrize("columns", [70, 80, 132])
@pytest.mark.parametrize("arguments", [["--from", DEMO, "-v", "--config", "/dev/null"], ["--help"], ["--list-checks", "-v"],
                                       ["--explain", "trial.failed"]], ids=["report", "help", "checks", "explanation"])
def test_lines_fit_and_no_word_is_broken(columns, arguments):
    shown = on_terminal(columns, *arguments)
    assert [line for line in shown.splitlines() if len(line) > columns] == []
    assert shown.replace(" \\\n", " ").split() == piped(*arguments).stdout.split()


def test_help_fits_80_columns_in_a_pipe():
    assert max(map(len, piped("--help").stdout.splitlines())) <= 80


def test_broken_command_can_be_pasted(tmp_path):
    (tmp_path / "run").write_bytes(kept.snapshot("current", "library_path_not_passed_on.openmpi4"))
    shown = on_terminal(50, "--config", "/dev/null", "--from", tmp_path / "run")
    command = re.search(r"^Launch with: ((?:.*\\\n)+.*)", shown, re.MULTILINE)[1]
    echoed = subprocess.run(["sh", "-c", f"echo {command}"], capture_output=True, text=True).stdout
    assert echoed.strip() == kept.replay((tmp_path / "run").read_bytes())["suggested"]["command"]


def test_row_of_checks_agrees_with_the_findings_and_with_the_page():
    shown, page = (piped("--config", "/dev/null", "--from", DEMO, "-v", "--format", form).stdout for form in ("text", "html"))
    assert "warning[dns." in shown and "WARN dns" in shown and ">dns: warn<" in page
    assert "FAIL tcp     4 of 20 pairs failed" in shown and "tcp: fail (4 of 20 pairs failed)" in page


@pytest.mark.parametrize("typed, meant", [
    ("mpirun -np 4 ./app", "-- mpirun -np 4 ./app"), ("--exec -v env A=1 srun -n2 ./app", "--exec -v -- env A=1 srun -n2 ./app"),
    ("--transport srun srun ./app", "--transport srun -- srun ./app"), ("-- --exec mpirun ./app", "--exec -- mpirun ./app"),
    ("hosts --mesure", "hosts --measure"), ("--hostfile hosts", "hosts"), ("node1 node2", "-w node1,node2"),
    ("-w node1, node2", "-w node1,node2"), ("hosts -- mpirun -f hosts ./app", "-- mpirun -f hosts ./app"),
    ("hosts -- mpirun ./app", "-- mpirun -machinefile hosts ./app")])
def test_mistake_gets_the_corrected_command(tmp_path, typed, meant):
    (tmp_path / "hosts").write_text("node1\n")
    ended = piped("--config", "/dev/null", *typed.split(), cwd=tmp_path)
    assert ended.returncode == 2 and ended.stderr.endswith(f"; type: clustercheck --config /dev/null {meant}\n")


def test_unexpected_arguments_keep_their_order():
    assert "not expected: --one ./two ./three;" in piped("./hosts", "--one", "./two", "./three").stderr


def test_version_and_commit():
    head = subprocess.run("git --git-dir=.git rev-parse --short=12 HEAD", shell=True, cwd=PROJECT, capture_output=True, text=True)
    commit = head.stdout.strip() or "unknown"
    assert piped("--version", "-v").stdout.splitlines()[:2] == ["clustercheck 0.3.0", f"Commit: {commit}"]
