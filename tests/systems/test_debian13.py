"""Hosts with the root of Debian 13: Slurm 24.11, Open MPI 5, MPICH 4.2 and OpenSSH 10."""
import pytest
import slurm_and_launches as demands

from cluster import slurm
from real_launches import APP, assert_breaks, assert_runs, check, with_program
from scenarios import SCENARIOS
from scenarios.agreement import agree
from support import loud

pytestmark = pytest.mark.spinning
OPEN_MPI, MPICH = "debian13-openmpi", "debian13-mpich"


@pytest.mark.parametrize("name", demands.LAUNCH_SCENARIOS)
@pytest.mark.parametrize("mpi, like", [(OPEN_MPI, "openmpi5"), (MPICH, "mpich")])
def test_agreement(name, mpi, like):
    agree(SCENARIOS[name].under(mpi, like), mpi, {})


@pytest.mark.parametrize("mpi, like", [(OPEN_MPI, "openmpi5"), (MPICH, "mpich5")])
def test_agreement_on_docker0(mpi, like):
    """This UCX leaves bridges out, as that of MPICH 5 does."""
    agree(SCENARIOS["docker0_everywhere"].under(mpi, like), mpi, {})


def test_launches_in_a_job(make_cluster):
    cluster = make_cluster(launcher=OPEN_MPI)
    slurm.start_slurm(with_program(cluster))
    assert cluster.head.run("srun --version").out.split()[1].startswith("24.11")
    slurm.allocate(cluster)
    srun = "srun --mpi=pmix"
    assert_runs(cluster, f"{srun} {APP}", 3)
    assert_runs(cluster, f"mpirun {APP}", 3)
    assert_runs(cluster, f"{srun} --oom-kill-step=0 --treewidth 4 {APP}", 3)
    assert_breaks(cluster, f"srun --mpi=none {APP}", 3, "mpi.wrong-pmi", cure="--mpi=pmi")
    cluster["node2"].root(["rm", APP])
    assert loud(check(cluster, f"{srun} {APP}")) == [("mpi.program-missing", ["node2"])]


def test_sruns_options_are_known(make_cluster):
    demands.verify_sruns_options_are_known(make_cluster(launcher=OPEN_MPI))


def test_partition(make_cluster):
    demands.verify_partition(make_cluster(launcher=OPEN_MPI))


@pytest.mark.parametrize("launch", ["srun --mpi=pmix", "mpirun"])
def test_hung_job(make_cluster, launch):
    demands.verify_hung_job(make_cluster(launcher=OPEN_MPI), launch)


def test_hosts_whose_coreutils_are_the_rust_ones(make_cluster):
    """They are laid out as in Ubuntu 25.10: /usr/bin has links to programs in a folder of their own."""
    cluster = with_program(make_cluster(3, launcher=OPEN_MPI))
    for host in cluster.hosts:
        host.root("cd /usr/lib/cargo/bin/coreutils; cp /usr/bin/coreutils /usr/lib/cargo/all;"
                  "for name in env nice timeout dd cksum stat mktemp; do ln -f /usr/lib/cargo/all $name;"
                  "ln -sf $PWD/$name /usr/bin/$name; done")
    assert assert_runs(cluster, f"env A=1 timeout 100 nice mpirun --hostfile hosts -n 3 {APP}", 3).report["unseen"] == []
