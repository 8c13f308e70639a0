"""Real RDMA, on guests with Soft-RoCE. By default a quick subset; with CLUSTERCHECK_SOAK, every fault under both
MPIs, each held against the real launch."""
import os
import re
import shlex

import pytest

from cluster import HOME, launchers
from cluster.guests import lacks_boot_files
from cluster.host import wait_until
from cluster.live_jobs import LiveJob
from scenarios.rdma_faults import MPIS, RDMA_FAULTS, booted_guests, check, line_for
from scenarios.speed_faults import verify_slow_rdma_link
from support import finding, loud, status_of

pytestmark = pytest.mark.spinning
SOAK = bool(os.environ.get("CLUSTERCHECK_SOAK"))
QUICK = [("switch_drops_roce", "openmpi4"), ("switch_port_has_small_mtu", "mpich"), ("second_port_isolated", "mpich"),
         ("port_down", "openmpi4"), ("provider_missing", "mpich"), ("second_port_left_out", "openmpi4")]


@pytest.fixture(scope="module")
def guests():
    if reason := lacks_boot_files():
        pytest.skip(reason)
    with booted_guests() as cluster:
        yield cluster


def real_outcome(cluster, line, seconds):
    before = cluster.guests[2].rdma_packets()
    if launchers.launch(cluster, line, seconds)[0] != "runs":
        return "breaks"
    return "runs" if cluster.guests[2].rdma_packets() > before else "tcp"


@pytest.mark.parametrize("fault_name, mpi", [(name, mpi) for name in RDMA_FAULTS for mpi in MPIS] if SOAK else QUICK)
def test_fault(guests, fault_name, mpi):
    fault = RDMA_FAULTS[fault_name]
    outcome = fault.outcomes[mpi]
    with fault.planted(guests) as variables:
        line = line_for(mpi, variables)
        result = check(guests, "--skip", "trial", "--", *line)
        fault.verify(mpi, result)
        if SOAK:
            assert real_outcome(guests, line, 25 if outcome == "breaks" else 120) == outcome
        if SOAK and fault.is_curable:
            assert real_outcome(guests, shlex.split(result.report["suggested"]["command"]), 120) == "runs"


def test_host_list_alone_is_enough(guests):
    result = check(guests, "-w", "node[1-3]", "--mpi", "mpich", "--only", "rdma,tcp")
    assert (result.report["findings"], status_of(result, "rdma")) == ([], "pass")
    assert "6 of 6 pairs" in [one["coverage"] for one in result.report["checks"] if one["name"] == "rdma"]


def test_trial_tells_what_carried_the_messages(guests):
    healthy = check(guests, "--", *line_for("openmpi4", {}))
    assert (loud(healthy), healthy.report["trial"]["carrier"]) == ([], "RDMA")
    with RDMA_FAULTS["device_file_unreadable"].planted(guests):
        fallen = check(guests, "--only", "trial", "--", *line_for("mpich", {}))
    assert (loud(fallen), fallen.report["trial"]["carrier"]) == ([("trial.fell-back", ["node3"])], "RDMA and TCP")


def test_speed_is_measured_over_rdma(guests):
    with RDMA_FAULTS["link_with_delay"].planted(guests):
        verify_slow_rdma_link(check(guests, "--only", "speed", "--", *line_for("mpich", {})))


def test_hung_job_under_yama(guests):
    """Only the guests' kernel has Yama. The job is a plain command, since ranks need long to start there."""
    guest = guests.guests[0]
    guest.root("echo 1 >/proc/sys/kernel/yama/ptrace_scope; mkfifo -m 666 /tmp/results.fifo")
    try:
        guests.type("mpirun.mpich -hosts node1 cat /tmp/results.fifo".split())
        wait_until(lambda: "wait_for_partner" in guest.root("ps -o wchan:30= -u mpi || true"), "the rank", 120)
        result = check(guests, "--hung", "--stacks", "--only", "hung")
    finally:
        guests.end_user_processes()
        guest.root("echo 0 >/proc/sys/kernel/yama/ptrace_scope")
    assert finding(result, "hung.fifo")["message"].startswith("rank 0 on node1 waits to open a FIFO")
    assert "ptrace is refused" in result.report["unseen"][-1]


@pytest.mark.parametrize("mode, state", [("serve", "advancing"), ("receive", "quiet")])
def test_running_job_shows_in_the_ports_counters(guests, mode, state):
    guests.head.write(f"{HOME}/stuck", launchers.compile_for("mpich", "stuck.c"), 0o755)
    try:
        line = line_for("mpich", {"UCX_TLS": "rc,ud,self"})[:-1]
        LiveJob(guests, f"{mode}.log").start([*line, "./stuck", mode, "0"]).await_ranks(3)
        result = check(guests, "--hung", "--only", "hung", "--save", "run.json")
    finally:
        guests.end_user_processes()
    rates = [int(rate) for rate in re.findall(r'"rdma_packets_per_s":(\d+)', guests.head.read(f"{HOME}/run.json"))]
    assert (result.report["job"]["state"], min(rates) > 0) == (state, state == "advancing")
