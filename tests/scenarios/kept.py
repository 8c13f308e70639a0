"""Snapshots of the scenarios that are kept in tests/kept/, each with the findings that it must give."""
import functools
import gzip
import subprocess
from pathlib import Path

from cluster.cluster import PROGRAM
from support import result_of

KEPT = Path(__file__).parents[1] / "kept"
RELEASES = ("1833f55", "04291d1", "fdfd609")  # the oldest first
FOLDERS = (*RELEASES, "current")


def scenario_of(name):
    return name.split(".")[0]


def launcher_of(name):
    return name.split(".")[1]


def summary(report):
    """The verdict and every finding, in one line."""
    findings = sorted(f"{one['severity']} {one['code']} {','.join(one['hosts'])}".strip() for one in report["findings"])
    return "; ".join([report["verdict"], *findings])


def expectations(folder):
    """By the snapshot's name, its summary."""
    file = KEPT / folder / "expected.txt"
    return dict(line.split(": ", 1) for line in file.read_text().splitlines()) if file.exists() else {}


def snapshot(folder, name):
    return gzip.decompress((KEPT / folder / f"{name}.json.gz").read_bytes())


@functools.cache
def newest_folders(folders=FOLDERS):
    """By the snapshot's name, the last of these folders that has it."""
    return dict(sorted({name: folder for folder in folders for name in expectations(folder)}.items()))


def newest(name):
    """For a test of many scenarios. `current` has only some of them, and the releases have the rest."""
    return snapshot(newest_folders()[name], name)


def judge(content, *arguments):
    ended = subprocess.run([PROGRAM, "--config", "/dev/null", "--from", "-", "--format", "json", *arguments], input=content,
                           capture_output=True)
    assert ended.returncode in (0, 1), ended
    return result_of(ended)


def replay(content, *arguments):
    return judge(content, *arguments).report


def keep(name, content, verify):
    """Writes one snapshot of `current` and its line of expected.txt, unless its replay fails `verify`."""
    result = judge(content)
    verify(result)
    (KEPT / "current" / f"{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))
    write_expectations(expectations("current") | {name: summary(result.report)})


def remove_all_but(names):
    """Removes the other snapshots of `current` and their lines of expected.txt, and returns their names."""
    lines = expectations("current")
    removed = sorted(lines.keys() - names)
    write_expectations({name: lines[name] for name in lines.keys() & names})
    for name in removed:
        (KEPT / "current" / f"{name}.json.gz").unlink(missing_ok=True)
    return removed


def write_expectations(lines):
    (KEPT / "current/expected.txt").write_text("".join(f"{one}: {lines[one]}\n" for one in sorted(lines)))
