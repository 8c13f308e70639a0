"""Snapshots of the scenarios that are kept in tests/kept/, each with the findings that it must give."""
import gzip
import subprocess
from pathlib import Path

from cluster.cluster import PROGRAM
from cluster.host import Result

KEPT = Path(__file__).parents[1] / "kept"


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


def judge(content, *arguments):
    ended = subprocess.run([PROGRAM, "--config", "/dev/null", "--from", "-", "--format", "json", *arguments], input=content,
                           capture_output=True)
    assert ended.returncode in (0, 1), ended
    return Result(ended.returncode, ended.stdout.decode(), ended.stderr.decode())


def replay(content, *arguments):
    return judge(content, *arguments).report


def keep(name, content, verify):
    """Writes one snapshot of `current` and its line of expected.txt, unless its replay fails `verify`."""
    result = judge(content)
    verify(result)
    lines = expectations("current") | {name: summary(result.report)}
    (KEPT / "current" / f"{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))
    (KEPT / "current/expected.txt").write_text("".join(f"{one}: {lines[one]}\n" for one in sorted(lines)))
