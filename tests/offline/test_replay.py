"""Kept snapshots, judged again. Each must give the findings that were recorded, and meet its scenario's own demands."""
import pytest

from scenarios import SCENARIOS, kept
from scenarios.recordings import OF_SCENARIOS, RECORDINGS


def distinct_cases():
    """A release's folder starts with copies from `current`, and the same snapshot with the same expectation is judged once."""
    cases = {}
    for folder in reversed(kept.FOLDERS):
        for name, expected in kept.expectations(folder).items():
            packed = (kept.KEPT / folder / f"{name}.json.gz").read_bytes()
            cases.setdefault((name, expected, packed), pytest.param(folder, name, expected, id=f"{folder}/{name}"))
    return list(cases.values())


@pytest.mark.replay
@pytest.mark.parametrize("folder, name, expected", distinct_cases())
def test_replay(folder, name, expected):
    result = kept.judge(kept.snapshot(folder, name))
    assert kept.summary(result.report) == expected
    RECORDINGS[name].verify(result)


@pytest.mark.parametrize("folder", [folder.name for folder in sorted(kept.KEPT.iterdir())])
def test_every_snapshot_has_an_expectation(folder):
    files = {file.name.removesuffix(".json.gz") for file in (kept.KEPT / folder).glob("*.json.gz")}
    assert folder in kept.FOLDERS and files == set(kept.expectations(folder))


def test_every_scenario_has_a_snapshot():
    lacking = set(map(kept.scenario_of, RECORDINGS)) - set(map(kept.scenario_of, kept.newest_folders()))
    assert lacking == set(), "run scripts/record NAME"


HEALTHY = [name for name in kept.newest_folders()
           if name in OF_SCENARIOS and SCENARIOS[kept.scenario_of(name)].demands[kept.launcher_of(name)] == "quiet"]


@pytest.mark.parametrize("name", HEALTHY)
def test_rules_alone_are_quiet_on_a_healthy_cluster(name):
    assert kept.replay(kept.newest(name), "--skip", "trial")["verdict"] == "pass"


def test_waiver_of_a_host_covers_the_facts_that_it_did_not_give(desk):
    desk.write("site.toml", '[[waivers]]\nhosts = "node2"\nreason = "its mount hangs"\n')
    snapshot = kept.snapshot("current", "cwd_mount_hangs.openmpi4")
    assert kept.replay(snapshot, "--config", desk.home / "site.toml", "--skip", "trial")["verdict"] == "pass"
