"""Launches that run, and would crawl. The hosts have this machine's own CPUs."""
import os
import shlex

import pytest

from cluster import launchers, shaping, slurm
from real_launches import APP, assert_runs, check, really_launch, with_program
from support import finding, loud

CPUS = sorted(os.sched_getaffinity(0))
FIRST = CPUS[0]
SHOW_CPUS = "grep Cpus_allowed_list /proc/self/status"
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="it takes two CPUs to leave one idle")


def cure_of(cluster, line, code):
    result = check(cluster, line)
    assert (result.status, [one for one, _ in loud(result)]) == (0, [code]), result.report["findings"]
    assert result.report["suggested"]["tried"], result.report["suggested"]
    return result.report["suggested"]["command"]


def output_of(cluster, line):
    return cluster.type(["sh", "-c", line]).wait().out


def all_are_on_the_first_cpu(cluster, line):
    return output_of(cluster, line.replace(APP, SHOW_CPUS)).split()[1::2] == [str(FIRST)] * 2


@pytest.mark.parametrize("launcher, line", [
    ("openmpi4", f"mpirun -n 2 taskset -c {FIRST} {APP}"), ("mpich", f"mpirun -n 2 taskset -c {FIRST} {APP}"),
    ("mpich", f"taskset -c {FIRST} mpirun -n 2 {APP}"), ("mpich", f"mpirun -bind-to user:{FIRST},{FIRST} -n 2 {APP}")])
def test_ranks_on_one_cpu(make_cluster, launcher, line):
    cluster = with_program(make_cluster(1, launcher))
    assert all_are_on_the_first_cpu(cluster, line)
    cure = cure_of(cluster, line, "trial.ranks-share-cpus")
    assert not all_are_on_the_first_cpu(cluster, cure)
    assert_runs(cluster, cure, 2)


def test_step_that_binds_its_tasks_to_one_cpu(make_cluster):
    cluster = with_program(make_cluster(2))
    slurm.start_slurm(cluster, settings="TaskPlugin=task/affinity")
    slurm.allocate(cluster, 1, "-n2")
    line = f"srun --mpi=pmix --cpu-bind=map_cpu:{FIRST},{FIRST} -n 2 {APP}"
    assert all_are_on_the_first_cpu(cluster, line)
    assert not all_are_on_the_first_cpu(cluster, cure_of(cluster, line, "trial.ranks-share-cpus"))


@pytest.mark.parametrize("launcher, line, ranks", [
    ("openmpi4", f"taskset -c {FIRST} mpirun -n 1 {APP}", 1), ("mpich", f"mpirun -n 1 taskset -c {FIRST} {APP}", 1),
    ("mpich", f"mpirun -n 2 taskset -c {FIRST},{CPUS[1]} {APP}", 2),
    ("mpich", f"mpirun -n 1 taskset -c {FIRST} {APP} : -n 1 taskset -c {CPUS[1]} {APP}", 2)])
def test_bindings_that_share_no_cpu(make_cluster, launcher, line, ranks):
    assert_runs(with_program(make_cluster(1, launcher)), line, ranks)


@pytest.mark.parametrize("launcher, options", [("openmpi4", "--bind-to none --use-hwthread-cpus"), ("mpich", "")])
def test_openmp_without_a_count(make_cluster, launcher, options):
    cluster = make_cluster(1, launcher)
    launchers.install_program(cluster, launchers.compile_for(launcher, "threads.c", "-fopenmp"))
    line = f"mpirun {options} -n 2 {APP}"
    assert output_of(cluster, line) == f"{len(CPUS)} threads\n" * 2
    cure = cure_of(cluster, line, "trial.too-many-threads")
    assert output_of(cluster, cure) == f"{len(CPUS) // 2} threads\n" * 2
    assert loud(check(cluster, line.replace("-n 2", "-n 1"))) == []
    launchers.install_program(cluster, launchers.compile_for(launcher, "threads.c", "-fopenmp", "-DOWN_COUNT"))
    assert loud(check(cluster, line)) == []


def test_tcp_between_the_ranks_of_one_host(make_cluster):
    cluster = with_program(make_cluster(2))
    line = f"mpirun -n 2 --mca pml ob1 --mca btl tcp,self {APP}"
    assert finding(assert_runs(cluster, line, 2), "trial.no-shared-memory")["severity"] == "note"
    assert "trial.no-shared-memory" not in assert_runs(cluster, line.replace("tcp,", "vader,tcp,"), 2).out


@pytest.mark.spinning
def test_slow_network_beside_a_fast_one(make_cluster):
    cluster = with_program(make_cluster(3))
    cluster.add_network("10.78.0")
    for host in cluster.hosts:
        shaping.set_rate(cluster, host, 200)
        shaping.set_rate(cluster, host, 20, "eth1")
    line = shlex.join(launchers.launch_line(cluster)).replace(APP, f"--mca btl_tcp_if_include eth1 {APP}")
    result = check(cluster, line, "--measure")
    assert (result.status, loud(result)) == (0, [("speed.faster-network", ["head"])])
    cure = result.report["suggested"]["command"]
    assert "10.77.0.0/24" in cure and result.report["suggested"]["tried"] and really_launch(cluster, cure, 3, 40)[0]
    assert loud(check(cluster, cure, "--measure")) == []
