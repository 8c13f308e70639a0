"""Peculiarities of Intel MPI, MPICH and MVAPICH, each held against the real launcher."""
import pytest

from cluster import HOME
from real_launches import APP, HANG_SECONDS, assert_breaks, assert_runs, check, really_launch, with_program
from support import finding


def move_to_bridge(cluster):
    for host in cluster.hosts:
        host.root("ip address flush dev eth0; ip link add br0 up type bridge; ip link set eth0 master br0;"
                  f"ip address add {host.address}/24 dev br0")
        host.ports["br0"] = None


@pytest.mark.needs("intel")
def test_intel_takes_a_busy_docker0(make_cluster):
    cluster = with_program(make_cluster(2, "intel"))
    cluster.add_docker0(running=True)
    assert_breaks(cluster, f"mpirun -iface eth0 -machinefile hosts -n 2 {APP}", 2, "tcp.duplicate-address", "FI_TCP_IFACE eth0")


@pytest.mark.needs("intel")
def test_intel_minds_neither_another_mpich_nor_an_unknown_interface(make_cluster):
    cluster = with_program(make_cluster(2, "intel"))
    assert "HYDRA build details" in cluster["node1"].run("mpiexec.hydra --version").out
    assert_runs(cluster, f"mpirun -genv FI_TCP_IFACE nosuch -machinefile hosts -n 2 {APP}", 2)


@pytest.mark.needs("intel")
def test_intel_calls_back_to_the_reverse_name_of_a_listed_head(make_cluster):
    cluster = with_program(make_cluster(3, "intel"))
    cluster.head.replace("/etc/hosts", "10.77.0.1 head", "10.77.0.1 private-name head")
    assert_runs(cluster, f"mpirun -hosts node1,node2 -ppn 1 -n 2 {APP}", 2)
    assert_breaks(cluster, f"mpirun -localhost head -hosts head,node1 -ppn 1 -n 2 {APP}", 2, "dns.unresolvable", "-iface eth0")


@pytest.mark.needs("intel")
def test_intel_calls_back_to_the_hostname_of_an_unlisted_head(make_cluster):
    cluster = with_program(make_cluster(2, "intel"))
    cluster.forget_name("head")
    assert_breaks(cluster, f"mpirun -hosts node1 -n 1 {APP}", 1, "dns.unresolvable", "-iface eth0")


@pytest.mark.needs("intel")
def test_intel_fills_each_hosts_cores_in_order(make_cluster):
    cluster = with_program(make_cluster(2, "intel"))
    cores = len({line for line in cluster.head.root("lscpu -p=socket,core").splitlines() if not line.startswith("#")})
    assert_runs(cluster, f"mpirun -hosts head,node1,nosuch -n {2 * cores} {APP}", 2 * cores)


@pytest.mark.needs("intel")
@pytest.mark.parametrize("hosts", ["-f hosts -ppn 1", "-machine hosts"])
def test_intel_reads_a_file_with_counts(make_cluster, hosts):
    result = assert_runs(with_program(make_cluster(2, "intel")), f"mpirun {hosts} -n 2 {APP}", 2)
    assert result.report["trial"]["hosts"] == 2


@pytest.mark.parametrize("launcher", ["mpich5", "mvapich"])
def test_new_ucx_skips_bridges(make_cluster, launcher):
    cluster = with_program(make_cluster(2, launcher))
    move_to_bridge(cluster)
    assert_breaks(cluster, f"mpirun -f hosts -n 2 {APP}", 2, "tcp.bad-setting", "UCX_TCP_BRIDGE_ENABLE y")
    assert_runs(cluster, f"mpirun -genv UCX_TCP_BRIDGE_ENABLE y -f hosts -n 2 {APP}", 2)


def test_old_ucx_takes_bridges(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    move_to_bridge(cluster)
    assert_runs(cluster, f"mpirun -f hosts -n 2 {APP}", 2)


@pytest.mark.parametrize("launcher", ["mpich", "mpich5"])
def test_pair_without_any_path(make_cluster, launcher):
    cluster = with_program(make_cluster(3, launcher))
    cluster["node2"].root("ip link delete eth0")
    cluster.connect(cluster["node2"], "eth0", "10.88.0.12/24", "second")
    cluster.add_network("10.88.0", [cluster.head])
    cluster.head.replace("/etc/hosts", "10.77.0.12 node2", "10.88.0.12 node2")
    cluster["node2"].replace("/etc/hosts", "10.77.0.1 head", "10.88.0.1 head")
    cluster["node2"].replace("/etc/hosts", "10.77.0.12 node2", "10.88.0.12 node2")
    line = f"mpirun -f hosts -n 3 {APP}"
    assert not really_launch(cluster, line, 3, HANG_SECONDS)[0]
    result = check(cluster, line, "--skip", "trial")
    assert [one["hosts"] for one in result.report["findings"] if one["severity"] == "error"] == [["node1", "node2"]], result


@pytest.mark.needs("mpich5")
def test_mpich5_calls_back_to_the_lists_spelling_of_the_head(make_cluster):
    cluster = with_program(make_cluster(2, "mpich5"))
    cluster.head.stop_sshd()
    cluster.head.append("/etc/hosts", "10.77.0.1 master\n")
    line = f"mpirun -hosts master,node1 -n 2 {APP}"
    assert "master" in finding(assert_breaks(cluster, line, 2, "dns.unresolvable", "-iface eth0"), "dns.unresolvable")["message"]
    cluster["node1"].append("/etc/hosts", "10.77.0.1 master\n")
    assert_runs(cluster, line, 2)


@pytest.mark.needs("mpich5")
def test_mpich5_with_libfabric_is_steered_by_the_sockets_provider(make_cluster):
    cluster = with_program(make_cluster(2, "mpich5"))
    cluster.add_docker0(running=True)
    cluster.env |= {"MPIR_CVAR_CH4_NETMOD": "ofi", "UCX_NET_DEVICES": "eth0"}
    assert_breaks(cluster, f"mpirun -f hosts -n 2 {APP}", 2, "tcp.duplicate-address", "FI_SOCKETS_IFACE eth0")


def test_mpich_takes_a_host_list(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    for option in ("-machine", "-machines", "-machinelist"):
        assert assert_runs(cluster, f"mpirun {option} head,node1 -n 2 {APP}", 2).report["trial"]["hosts"] == 2


def test_hydra_without_pbs_support_uses_ssh_in_a_pbs_job(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    cluster.head.write(f"{HOME}/nodes", "head\nnode1\n")
    cluster.env |= {"PBS_NODEFILE": f"{HOME}/nodes", "PBS_JOBID": "1.head", "PBS_ENVIRONMENT": "PBS_BATCH"}
    line = f"mpirun -n 2 {APP}"
    assert assert_runs(cluster, line, 2).report["trial"]["hosts"] == 2
    cluster["node1"].stop_sshd()
    assert_breaks(cluster, line, 2, "ssh.refused")


@pytest.mark.needs("mvapich")
def test_mvapich_is_called_by_its_name(make_cluster):
    cluster = make_cluster(2, "mvapich")
    assert "4.1" in cluster.type(["mpichversion"]).wait().out.splitlines()[0]
    assert "judged for MVAPICH 4.1," in cluster.run("hosts").out


def test_mpich_refuses_an_option_of_open_mpi(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    result = assert_breaks(cluster, f"mpirun --oversubscribe -f hosts -n 2 {APP}", 2, "trial.failed", "mpirun -f")
    assert "oversubscribe" in str(finding(result, "trial.failed"))
