"""Every run whose snapshot can be kept: how to make it, and what its report must say."""
from dataclasses import dataclass
from functools import partial
from typing import Callable

from cluster import HOME, Cluster, launchers
from cluster.live_jobs import install_stuck, start_stuck
from support import loud, status_of

from . import SCENARIOS, hostile_text, rdma_faults, speed_faults
from .rdma_faults import RDMA_FAULTS

FILE = "/tmp/snapshot"
TRUE_OF_TCP = {"switch_port_has_small_mtu": ["tcp.mtu-black-hole"], "second_port_isolated": ["tcp.blocked"]}


@dataclass
class Recording:
    run: Callable  # returns the live result and the snapshot; those of ON_GUESTS take the booted guests
    verify: Callable  # takes a result, live or replayed
    mode: str  # how clustercheck is called, and on what


def saved(cluster, check, *arguments):
    cluster.head.path(FILE).unlink(missing_ok=True)
    return check(cluster, "--save", FILE, *arguments), cluster.head.path(FILE).read_bytes()


def run_scenario(name, launcher):
    with SCENARIOS[name].cluster(launcher) as cluster:
        line = ["--", *launchers.launch_line(cluster)] if SCENARIOS[name].with_line else [f"{HOME}/hosts"]
        return saved(cluster, Cluster.check, *line)


def run_hostile():
    with Cluster(5) as cluster:
        hostile_text.plant(cluster)
        return saved(cluster, Cluster.check, *hostile_text.ARGUMENTS)


def measure(faults):
    with Cluster(6) as cluster:
        speed_faults.shape(cluster, faults)
        return saved(cluster, Cluster.check, "hosts", "--measure")


def look_at_job(arguments, *options):
    with Cluster() as cluster:
        cluster["node2"].root("mkdir /scratch; mkfifo -m 666 /scratch/results.fifo")
        start_stuck(install_stuck(cluster), *arguments)
        return saved(cluster, Cluster.check, "--hung", *options)


def verify_job(state, findings, result):
    assert (result.report["job"]["state"], loud(result)) == (state, findings), result.report


def with_job(arguments, options, state, *findings):
    return Recording(partial(look_at_job, arguments.split(), *options.split()), partial(verify_job, state, list(findings)),
                     f"--hung {options}".strip())


def run_on_guests(fault, mpi, options, guests):
    with RDMA_FAULTS[fault].planted(guests) as variables:
        return saved(guests, rdma_faults.check, *options.split(), "--", *rdma_faults.line_for(mpi, variables))


def verify_rdma(fault, mpi, result):
    """A TCP path that the job does not use gets one short try, so a starved guest can get a false note. Keep none."""
    RDMA_FAULTS[fault].verify(mpi, result)
    about_tcp = [one["code"] for one in result.report["findings"] if one["check"] == "tcp"]
    assert about_tcp == TRUE_OF_TCP.get(fault, []), about_tcp


def verify_healthy_rdma(mpi, result):
    verify_rdma("healthy", mpi, result)
    assert (status_of(result, "rdma"), result.report["trial"]["carrier"]) == ("pass", "RDMA"), result.report


def with_bad_links(**faults):
    return Recording(partial(measure, faults), partial(speed_faults.verify_bad_links, faults), "--measure")


def with_rdma_fault(fault, mpi):
    return Recording(partial(run_on_guests, fault, mpi, "--skip trial"), partial(verify_rdma, fault, mpi), "RDMA")


OF_SCENARIOS = {f"{name}.{launcher}": Recording(partial(run_scenario, name, launcher), partial(scenario.verify, launcher),
                                                "launch line" if scenario.with_line else "host list")
                for name, scenario in SCENARIOS.items() for launcher in scenario.demands}
ONE_AT_A_TIME = {
    "hostile_text.openmpi4": Recording(run_hostile, hostile_text.verify, "host list"),
    "hung_on_a_fifo.openmpi4": with_job("open 2 /scratch/results.fifo", "", "stuck", ("hung.fifo", ["node2"])),
    "hung_in_the_wrong_call.openmpi4": with_job("receive 2", "--stacks", "stuck", ("hung.deadlock", ["node2"])),
    "hung_but_computing.openmpi4": with_job("compute 2", "--stacks", "quiet"),
    "speed_healthy.openmpi4": Recording(partial(measure, {}), partial(speed_faults.verify_even_links, 6), "--measure"),
    "speed_slow_link.openmpi4": with_bad_links(node2="half"),
    "speed_loss_and_delay.openmpi4": with_bad_links(node2="loss", node4="delay")}
ON_GUESTS = {
    **{f"rdma_healthy.{mpi}": Recording(partial(run_on_guests, "healthy", mpi, ""), partial(verify_healthy_rdma, mpi), "RDMA")
       for mpi in rdma_faults.MPIS},
    **{f"rdma_{fault}.{mpi}": with_rdma_fault(fault, mpi) for fault, mpi in [
        ("switch_drops_roce", "openmpi4"), ("switch_port_has_small_mtu", "mpich"), ("second_port_isolated", "mpich"),
        ("port_down", "openmpi4"), ("memlock_of_64_kib", "openmpi4"), ("provider_missing", "mpich"),
        ("gid_index_is_empty", "openmpi4")]},
    "rdma_slow_link.mpich": Recording(partial(run_on_guests, "link_with_delay", "mpich", "--only speed"),
                                      speed_faults.verify_slow_rdma_link, "--measure over RDMA")}
RECORDINGS = OF_SCENARIOS | ONE_AT_A_TIME | ON_GUESTS
