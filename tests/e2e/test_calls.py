"""Collectives, windows, MPI-IO and spawning, each held against the real launch."""
import pytest

from cluster import HOME, launchers
from real_launches import APP, assert_runs, check, really_launch
from support import finding, loud

PARAMETERS = "/etc/openmpi/openmpi-mca-params.conf"
# A launch that hangs spins, so it is not given long. A healthy one takes about a second.
HANG_SECONDS = 4


def install(cluster, *macros, mpi=None):
    launchers.install_program(cluster, launchers.program_with_calls(mpi or cluster.launcher.name, *macros))
    return cluster


def line_of(cluster, options="", ranks=None):
    return f"mpirun {options} {cluster.launcher.hostfile_option} {HOME}/hosts -n {ranks or sum(cluster.slots.values())} {APP}"


def assert_only_warned(cluster, line, ranks, code, hosts=("head",)):
    """The real job breaks. The trial passes with that one warning, and a cure that it offers works."""
    assert not really_launch(cluster, line, ranks, HANG_SECONDS)[0]
    result = check(cluster, line)
    assert (result.status, result.report["trial"]["result"]) == (0, "passed"), result.report["findings"]
    assert loud(result) == [(code, list(hosts))], result.report["findings"]
    if command := result.report["suggested"]["command"]:
        assert_runs(cluster, command, ranks)
    return result


@pytest.mark.parametrize("setting, call", [
    ("coll = ^tuned", "MPI_Allreduce of 8 bytes"),
    ("coll_tuned_use_dynamic_rules = 1\ncoll_tuned_allreduce_algorithm = 4", "MPI_Allreduce of 1 MiB")])
def test_one_host_chooses_another_algorithm(make_cluster, setting, call):
    cluster = install(make_cluster(4))
    cluster["node2"].append(PARAMETERS, f"\n{setting}\n")
    line = line_of(cluster, "--mca mpi_yield_when_idle 1")
    assert not really_launch(cluster, line, 4, HANG_SECONDS)[0]
    result = check(cluster, line, "--timeout", "4")
    assert (result.status, loud(result)) == (1, [("trial.failed", ["node2"])]), result.report["findings"]
    failure = finding(result, "trial.failed")
    assert f"hangs in {call}" in str(failure) and setting.splitlines()[-1] in str(failure["details"])


def test_same_choice_on_all_hosts_is_healthy(make_cluster):
    cluster = install(make_cluster(3))
    for host in cluster.hosts:
        host.append(PARAMETERS, "\ncoll = ^tuned\n")
    assert_runs(cluster, line_of(cluster), 3)


@pytest.mark.needs("openmpi5")
def test_program_of_open_mpi_5_under_open_mpi_4(make_cluster):
    """The mix hangs only if the head runs no rank."""
    cluster = install(make_cluster(3), mpi="openmpi5")
    assert_runs(cluster, line_of(cluster), 3, ["mpi.wrong-family"])
    cluster.list_hosts(["node1", "node2"], {"node1": 2, "node2": 2})
    line = line_of(cluster, "--mca mpi_yield_when_idle 1")
    assert not really_launch(cluster, line, 4, HANG_SECONDS)[0]
    result = check(cluster, line, "--timeout", "4")
    assert (result.status, loud(result)) == (1, [("mpi.wrong-family", ["head"])]), result.report["findings"]
    assert "MPI_Barrier" in str(finding(result, "mpi.wrong-family")["details"])


def test_no_one_sided_component(make_cluster):
    cluster = install(make_cluster(2), "WINDOW")
    result = assert_only_warned(cluster, line_of(cluster), 2, "trial.call-fails")
    assert "--mca osc sm,pt2pt" in result.report["suggested"]["command"] and result.report["suggested"]["tried"]


def test_one_sided_component_named(make_cluster):
    cluster = install(make_cluster(2), "WINDOW")
    assert_runs(cluster, line_of(cluster, "--mca osc pt2pt"), 2)


def test_cure_that_leaves_the_window_broken_is_not_offered(make_cluster):
    cluster = install(make_cluster(2), "WINDOW")
    for host in cluster.hosts:
        host.root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_osc_pt2pt.so")
    assert assert_only_warned(cluster, line_of(cluster), 2, "trial.call-fails").report["suggested"]["command"] is None


def test_shared_window_in_little_shared_memory(make_cluster):
    cluster = install(make_cluster(2), "SHARED_WINDOW")
    cluster.list_hosts(cluster.slots, {"node1": 2})
    assert_runs(cluster, line_of(cluster), 3)
    cluster["node1"].root("mount -o remount,size=12m /dev/shm")
    result = assert_only_warned(cluster, line_of(cluster), 3, "trial.call-fails", ["node1"])
    assert "/dev/shm" in finding(result, "trial.call-fails")["fix"]


@pytest.mark.parametrize("launcher", ["openmpi4", "mpich"])
def test_file_in_a_folder_that_is_not_shared(make_cluster, launcher):
    cluster = install(make_cluster(2, launcher), "SHARED_FILE")
    before = cluster.head.root(["find", HOME])
    assert loud(check(cluster, line_of(cluster))) == [] and cluster.head.root(["find", HOME]) == before
    assert really_launch(cluster, line_of(cluster), 2, 40)[0]
    cluster.cwd = "/var/tmp"
    assert_only_warned(cluster, line_of(cluster), 2, "trial.file-not-shared")


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5"])
def test_spawn_without_slots(make_cluster, launcher):
    cluster = install(make_cluster(2, launcher), "SPAWN")
    result = assert_only_warned(cluster, line_of(cluster), 2, "trial.no-slot-to-spawn")
    assert "--oversubscribe" in result.report["suggested"]["command"]
    cluster.list_hosts(cluster.slots, {"node1": 2})
    assert_runs(cluster, line_of(cluster, ranks=2), 2)


@pytest.mark.parametrize("launcher", ["openmpi5", "mpich", "intel", "mpich5", "mvapich"])
def test_every_optional_call_works_under(make_cluster, launcher):
    cluster = make_cluster(2, launcher)
    calls = ["MPI_Win_create", "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_File_open"]
    source = f"#include <mpi.h>\nvoid* calls[] = {{{', '.join(calls)}}};\nint main(void) {{ return 0; }}"
    launchers.install_program(cluster, launchers.compile_c(source, *cluster.launcher.compiler))
    cluster.list_hosts(cluster.slots, {"node1": 2})
    result = check(cluster, line_of(cluster), "--save", "run.json")
    assert (result.report["trial"]["result"], loud(result)) == ("passed", []), result.report["findings"]
    assert '"call":"MPI_Win_allocate_shared"' in cluster.head.read(f"{HOME}/run.json"), "the last call was not reached"
