"""Snapshots of the scenarios that are kept in tests/kept/, each with the findings that it must give."""
import gzip
import json
import subprocess
from pathlib import Path

from cluster.cluster import PROGRAM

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


def replay(content, *arguments):
    ended = subprocess.run([PROGRAM, "--config", "/dev/null", "--from", "-", "--format", "json", *arguments], input=content,
                           capture_output=True)
    assert ended.returncode in (0, 1), ended
    return json.loads(ended.stdout)


def keep(folder, name, content):
    (KEPT / folder).mkdir(parents=True, exist_ok=True)
    (KEPT / folder / f"{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))


def expect_what_is_judged(folder):
    names = sorted(file.name.removesuffix(".json.gz") for file in (KEPT / folder).glob("*.json.gz"))
    (KEPT / folder / "expected.txt").write_text("".join(f"{name}: {summary(replay(snapshot(folder, name)))}\n" for name in names))
