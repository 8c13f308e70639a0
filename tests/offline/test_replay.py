"""Kept snapshots, judged again. This needs no root and no network."""
import pytest

from scenarios import SCENARIOS, kept

CASES = [(folder.name, name, expected) for folder in sorted(kept.KEPT.iterdir())
         for name, expected in kept.expectations(folder.name).items()]


@pytest.mark.parametrize("folder, name, expected", CASES, ids=[f"{folder}/{name}" for folder, name, _ in CASES])
def test_replay(folder, name, expected):
    assert kept.summary(kept.replay(kept.snapshot(folder, name))) == expected


HEALTHY = [name for name in kept.expectations("current")
           if SCENARIOS[name.split(".")[0]].demands.get(name.split(".")[1]) == "quiet"]


@pytest.mark.parametrize("name", HEALTHY)
def test_rules_alone_are_quiet_on_a_healthy_cluster(name):
    assert kept.replay(kept.snapshot("current", name), "--skip", "trial")["verdict"] == "pass"


def test_waiver_of_a_host_covers_the_facts_that_it_did_not_give(tmp_path):
    (tmp_path / "site.toml").write_text('[[waivers]]\nhosts = "node2"\nreason = "its mount hangs"\n')
    snapshot = kept.snapshot("current", "cwd_mount_hangs.openmpi4")
    assert kept.replay(snapshot, "--config", tmp_path / "site.toml", "--skip", "trial")["verdict"] == "pass"
