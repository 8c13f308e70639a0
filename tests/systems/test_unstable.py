"""Hosts with the root of Debian unstable, for Open MPI 6 and the newest Slurm. It changes daily, so this runs only by name."""
import pytest
import slurm_and_launches as demands

from cluster import slurm
from cluster.debian_roots import UNSTABLE
from real_launches import APP, assert_breaks, assert_runs, really_launch, with_program
from scenarios import SCENARIOS
from scenarios.agreement import agree
from support import loud

pytestmark = pytest.mark.spinning
MPI = "unstable-openmpi"
PARAMETERS = "/etc/openmpi/openmpi-mca-params.conf"
LINE = f"mpirun --hostfile hosts -n 3 {APP}"
LIBRARIES = "/usr/lib/*-linux-gnu"


def allow_the_network(cluster):
    """Debian's parameter file allows only the loopback."""
    for host in cluster.hosts:
        host.root(["sed", "-i", "/btl_tcp_if_include/d", PARAMETERS])
    return cluster


@pytest.fixture
def cluster(make_cluster):
    return with_program(allow_the_network(make_cluster(launcher=MPI)))


@pytest.mark.parametrize("name", [*demands.LAUNCH_SCENARIOS, "mapping_mistyped", "transport_forced_and_absent"])
def test_agreement(name):
    agree(SCENARIOS[name].under(MPI, "openmpi5", allow_the_network), MPI, {})


@pytest.mark.parametrize("name, like", [("docker0_everywhere", "mpich5"), ("docker0_idle", "mpich5"),
                                        ("dual_stack_ipv6_blocked", "openmpi4"), ("dual_stack_ipv4_blocked", "openmpi4")])
def test_agreement_where_version_6_differs_from_5(name, like):
    agree(SCENARIOS[name].under(MPI, like, allow_the_network), MPI, {})


def test_old_name_for_the_daemons_ports_has_no_effect(cluster):
    SCENARIOS["firewall_port_range"].plant(cluster)
    del cluster.env["PRTE_MCA_prte_dynamic_ipv4_ports"]
    assert not really_launch(cluster, LINE, 3, 6)[0]
    assert [code for code, _ in loud(cluster.check())] == ["tcp.callback-blocked"]


def test_the_trial_is_whole(cluster):
    result = assert_runs(cluster, LINE, 3)
    assert result.report["launcher"]["version"].startswith("6.") and result.report["unseen"] == []


def test_only_the_loopback_is_allowed(cluster):
    for host in cluster.hosts:
        host.append(PARAMETERS, "btl_tcp_if_include=lo\n")
    assert_breaks(cluster, LINE, 3, "tcp.bad-setting", cure="btl_tcp_if_include")


def test_lone_ranks_fail_the_trial(cluster):
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    assert cluster.check("--only", "trial", "--", "srun", "--mpi=none", APP).report["trial"]["result"] == "failed"


def test_daemon_is_looked_up_on_the_path(cluster):
    """This PRRTE is built apart from Open MPI, and does not name its own folder to the nodes."""
    cluster["node1"].root("mv /usr/bin/prted /usr/local/bin")
    assert_runs(cluster, LINE, 3)
    assert_breaks(cluster, f"/usr/bin/{LINE}", 3, "mpi.daemon-missing")
    cluster["node2"].root("rm /usr/bin/prted")
    assert loud(cluster.check()) == [("mpi.daemon-missing", ["node2"])]


def test_prrtes_own_parameter_file_is_read(cluster):
    cluster.head.append("/etc/prrte/prte-mca-params.conf", "plm_ssh_agent = /opt/no-such-ssh\n")
    result = cluster.check()
    assert result.status == 1 and "/etc/prrte/prte-mca-params.conf" in result.out


def test_the_gate(make_cluster):
    cluster = make_cluster(1, binds=[(str(UNSTABLE.folder()), "/opt/lower")])
    head = cluster.head
    head.root("mkdir -p /run/upper /run/work /image; "
              "mount -t overlay -o lowerdir=/opt/lower,upperdir=/run/upper,workdir=/run/work overlay /image;"
              f"sed -i /btl_tcp_if_include/d /image{PARAMETERS}")

    def gate(*options):
        return cluster.check("--image", "--root", "/image", *options, user="root", cwd="/")

    result = gate("--trial", "--timeout", "30")
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], [])
    head.root(f"rm /image{LIBRARIES}/libopen_mpi.so.40*")
    assert [code for code, _ in loud(gate())] == ["mpi.image-incomplete"] and "libopen_mpi.so.40" in gate().out


def test_mpirun_in_a_job(cluster):
    """Unstable's Slurm has no plug-in for PMIx, so srun cannot start this MPI."""
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    assert_runs(cluster, f"mpirun {APP}", 3)


def test_sruns_options_are_known(cluster):
    demands.verify_sruns_options_are_known(cluster)


def test_partition(cluster):
    demands.verify_partition(cluster)


def test_hung_job(cluster):
    demands.verify_hung_job(cluster, "mpirun")
