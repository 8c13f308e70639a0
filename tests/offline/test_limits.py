"""Input past a limit is refused before it has cost much."""
import resource
import subprocess

import pytest

from cluster.cluster import PROGRAM

BIG = "n[1-100000]"


def refusal(folder, *arguments):
    """The limit on CPU time only ends a run that does not refuse."""
    ended = subprocess.run([PROGRAM, "--lint", "--mpi", "openmpi4", *arguments], cwd=folder, capture_output=True, text=True,
                           env={"PATH": "/nowhere"}, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (10, 10)))
    assert ended.returncode == 2, ended
    return ended.stderr


@pytest.mark.parametrize("words, limit", [
    ("--hostfile big a : " * 999 + "a", "1000 programs on 100000 hosts"),
    ("--hostfile big " + "a : " * 999 + "a", "1000 programs on 100000 hosts"),
    ("--hostfile big " * 1000 + "a", "more than 1000000 hosts in all")], ids=["own lists", "one list", "one program"])
def test_programs_and_lists(tmp_path, words, limit):
    (tmp_path / "big").write_text(BIG + "\n")
    assert limit in refusal(tmp_path, "--config", "/dev/null", "--", "mpirun", *words.split())


@pytest.mark.parametrize("option", ["-w", "-x"])
def test_lists_in_options(tmp_path, option):
    assert "more than" in refusal(tmp_path, "--config", "/dev/null", "-w", "a", *[option, BIG] * 2000)


def test_waivers(tmp_path):
    (tmp_path / "site.toml").write_text(f'[[waivers]]\nhosts = "{BIG}"\nreason = "x"\n' * 2000)
    assert "site.toml:32: the file names more than 1000000 hosts" in refusal(tmp_path, "--config", "site.toml", "-w", "a")
