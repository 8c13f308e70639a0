"""The kept runs of the faults that no rule knows name their causes, and docs/agreement.md has the right figures."""
import json

import pytest

from scenarios import SCENARIOS, kept
from scenarios.unknown_faults import CAUSES, cause_in, verify_cause
from support import finding
from tools.agreement_table import PAGE

RUNS = [run for run in kept.newest_folders() if kept.scenario_of(run) in CAUSES]


def judged(run, *options):
    return kept.judge(kept.newest(run), *options)


@pytest.mark.parametrize("run", RUNS)
def test_cause_is_named(run):
    verify_cause(run.split(".")[0], judged(run))


def test_page_counts_hosts_and_causes():
    def counts(names):
        runs = {name: [judged(run) for run in RUNS if run.split(".")[0] == name] for name in names}
        hosts = sum(all(set(finding(one, "trial.failed")["hosts"]) == SCENARIOS[name].culprits for one in results)
                    for name, results in runs.items())
        causes = sum(all(map(cause_in, results)) for results in runs.values())
        return f"| {hosts} of {len(names)} | {causes} of {len(names)} |"

    names = list(CAUSES)
    for some in (names[:12], names[12:], names):
        assert counts(some) in PAGE.read_text()


@pytest.mark.parametrize("run, words", [
    ("daemons_killed_by_a_watchdog.openmpi4", ["MPI is denied here", "it also fails without"]),
    ("system_v_memory_exhausted.mpich", ["kernel.shmall = 0 on node2", "is not its cause"]),
    ("long_transfers_cut_off.openmpi4", ["none is acknowledged", "node2 runs by itself"]),
    ("topology_from_a_fifo.openmpi4", ["orted waits to open /opt/topology.xml"])])
def test_what_else_was_seen_is_said(run, words):
    said = json.dumps(finding(judged(run), "trial.failed"))
    assert all(word in said for word in words), said


@pytest.mark.parametrize("run", ["eager_limit_in_one_hosts_file.openmpi4", "plug_in_deleted.openmpi4"])
def test_redaction_keeps_the_cause_and_drops_the_names(run):
    result = judged(run, "--redact")
    assert cause_in(result) and "node" not in cause_in(result) and "node2" not in result.out


def test_leaving_out_a_host_forgets_the_experiments():
    assert "trial.failed" not in judged("plug_in_deleted.openmpi4", "-x", "node2").out


@pytest.mark.parametrize("damage", [
    lambda inquiry: inquiry["experiments"][0]["variation"].update(changes=[99]),
    lambda inquiry: inquiry["experiments"][0]["variation"].update(hosts=[99]),
    lambda inquiry: inquiry["suspects"][0].update(words=[99]),
    lambda inquiry: inquiry["suspects"][0].update(good_host=-1)])
def test_damaged_experiments_are_refused(desk, damage):
    snapshot = json.loads(kept.snapshot("current", "mapping_mistyped.openmpi4"))
    damage(snapshot["inquiry"])
    desk.write("run.json", json.dumps(snapshot))
    result = desk.run("--from", "run.json")
    assert result.status == 2 and "experiments" in result.err
