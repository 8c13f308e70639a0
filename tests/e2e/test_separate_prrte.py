"""Open MPI 5 with a PRRTE that is installed apart from it, or under other names."""
import pytest

from real_launches import APP, assert_runs, really_launch, with_program
from support import finding, loud

pytestmark = pytest.mark.needs("openmpi5")
LINE = f"mpirun --mca pml ob1 --mca btl tcp,self --hostfile hosts -n 3 {APP}"


@pytest.fixture
def cluster(make_cluster):
    return with_program(make_cluster(3, "openmpi5"))


def test_daemon_in_a_prefix_that_is_not_on_the_path(cluster):
    prefix = cluster.launcher.prefix
    for host in cluster.hosts:
        host.root(f"mkdir -p /opt/prrte/bin; mv {prefix}/bin/prte* /opt/prrte/bin; ln -s {prefix}/lib {prefix}/share /opt/prrte")
    cluster.env |= {"OMPI_PRTERUN": "/opt/prrte/bin/prterun", "PRTE_PREFIX": "/opt/prrte"}
    assert assert_runs(cluster, LINE, 3).report["unseen"] == []
    result = cluster.check()
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], [])

    cluster["node2"].root("rm /opt/prrte/bin/prted")
    assert not really_launch(cluster, LINE, 3, 10)[0]
    result = cluster.check()
    assert loud(result) == [("mpi.daemon-missing", ["node2"])] and "/opt/prrte" in finding(result, "mpi.daemon-missing")["fix"]


def test_daemon_that_cannot_be_found_is_unseen(cluster):
    cluster.head.write("/usr/local/bin/mpirun", f'#!/bin/sh\nexec {cluster.launcher.prefix}/bin/mpirun "$@"\n', 0o755)
    cluster.env = {}
    for host in cluster.hosts:
        host.root("rm -f /usr/bin/prted")
    result = cluster.run("hosts")
    assert result.status == 0 and "Unseen: The daemon of /usr/local/bin/mpirun" in result.out and "No problems" not in result.out
    assert "The daemon of" not in cluster.run("hosts", "--trial").out


def test_daemon_with_the_name_that_open_mpi_6_may_give_it(cluster):
    """No build with these names can be had, so nothing is launched."""
    folder = f"{cluster.launcher.prefix}/bin"
    for host in cluster.hosts:
        host.root(f"mv {folder}/prted {folder}/ompi-prted; cp {folder}/prte_info {folder}/ompi-prte_info")
    result = cluster.check()
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], [])
    cluster.head.root("ln -s mpirun.openmpi /usr/bin/mpirun")  # so that the node's other MPIs are whole
    assert loud(cluster.check("--local")) == []
    cluster["node1"].root(f"rm {folder}/ompi-prted")
    assert loud(cluster.check()) == [("mpi.daemon-missing", ["node1"])]
    cluster.head.root(f"rm {folder}/ompi-prted")
    assert "ompi-prted" in str(finding(cluster.check("--local"), "mpi.image-incomplete"))
