"""The files that a run reads and writes: snapshots, baselines, state files and reports."""
import json
import os
from pathlib import Path

import pytest

from scenarios import kept
from support import assert_refused, loud

FIXTURES = Path(__file__).parents[1] / "fixtures"
HERE = ["--local", "--only", "cpu"]


def test_dash_links_and_read_only_files(desk):
    result = desk.run(*HERE, "--save", "-")
    assert json.loads(result.out)["format"] == "clustercheck-snapshot" and "No problems" in result.err
    (desk.home / "link").symlink_to("target")
    assert desk.run(*HERE, "--save", "link").status == 0
    assert (desk.home / "link").is_symlink() and desk.read("target") and not (desk.home / "-").exists()
    (desk.home / "target").chmod(0o444)
    assert_refused(desk.run(*HERE, "--save", "link"), "read-only")


def test_deadline_bounds_the_wait_for_a_lock_or_a_reader(desk):
    os.mkfifo(desk.home / "pipe")
    command = ["clustercheck", *HERE, "--deadline", "2"]
    for words in (["flock", "state.lock", *command, "--state", "state"], [*command, "--report", "json=pipe"]):
        result = desk.type(words)
        assert result.status == 2 and " on 1 host" in result.out


def test_damaged_and_newer_files_are_refused_and_kept(desk):
    assert desk.run(*HERE, "--save", "snapshot", "--state", "state").status == 0
    for name, options in [("snapshot", ["--from", "bad"]), ("snapshot", [*HERE, "--baseline", "bad", "--save", "bad"]),
                          ("state", [*HERE, "--state", "bad"])]:
        good = desk.read(name)
        for content, cause in [(good[:len(good) // 2], "truncated"), ("", "truncated"), ("[" * 100000, "nested"),
                               (good.replace('"schema":1', '"schema":99'), "newer"), ('{"a": 1}', "not a")]:
            desk.write("bad", content)
            assert_refused(desk.run(*options), "bad:", cause)
            assert desk.read("bad") == content


@pytest.mark.replay
def test_files_of_format_1_still_load(desk):
    for file in FIXTURES.glob("*.*"):
        desk.write(file.name, file.read_bytes())
    result = desk.check("--from", "snapshot-1.json", "--state", "state-1.json", "--config", "config-1.toml")
    assert loud(result) == [("ssh.changed-key", ["node4"]), ("tcp.blocked", ["node3"]), ("cpu.smt-mismatch", ["node2"]),
                            ("dns.wrong-address", ["node1"])]
    assert result.report["changes"] == []
    unchanged = desk.check("--from", "snapshot-1.json", "--baseline", "snapshot-1.json")
    assert [one for one in unchanged.report["findings"] if one["code"] == "baseline.drift"] == []


@pytest.mark.replay
def test_snapshot_that_lacks_later_checks_says_so():
    result = kept.judge((FIXTURES / "snapshot-1-six-checks.json").read_bytes())
    assert ("cpu.smt-mismatch", ["node2"]) in loud(result)
    assert {"name": "system", "status": "skipped", "reason": "not in the snapshot", "coverage": None} in result.report["checks"]


def test_hosts_can_be_left_out_of_a_saved_run():
    snapshot = kept.snapshot("current", "firewall_reject.openmpi4")
    assert kept.judge(snapshot).status == 1
    result = kept.judge(snapshot, "-x", "node2")
    assert (result.status, loud(result), len(result.report["hosts"])) == (0, [], 3)
