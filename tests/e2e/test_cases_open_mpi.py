"""Peculiarities of Open MPI 4 and 5, each held against the real launcher."""
import pytest

from cluster import HOME, hardware, launchers
from cluster.cluster import GATEWAY
from real_launches import APP, HANG_SECONDS, assert_breaks, assert_runs, check, really_launch, with_program
from scenarios.healthy import move_behind_router
from support import finding, loud

BOTH = pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5"])
TCP = "--mca pml ob1 --mca btl tcp,self"
USER_FILE = f"{HOME}/.openmpi/mca-params.conf"


@pytest.fixture
def pair(make_cluster, launcher):
    return with_program(make_cluster(2, launcher))


def only(launcher):
    return pytest.mark.parametrize("launcher", [launcher])


def give_two_cores(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2)


@BOTH
def test_more_ranks_than_the_mapping_holds(pair):
    line = f"mpirun --hostfile hosts -np 4 --map-by ppr:1:node {APP}"
    assert_breaks(pair, line, 4, "mpi.more-ranks-than-slots")
    # Without the mapping, version 5 puts all ranks on the head, which is no cure.
    cure = f"-np 4 {APP}" if pair.launcher.name == "openmpi4" else None
    result = assert_breaks(pair, line.replace("-np", "--oversubscribe -np"), 4, "trial.failed", cure)
    assert "ppr" in str(finding(result, "trial.failed"))


@only("openmpi4")
def test_binding_to_more_cores_than_there_are(pair):
    give_two_cores(pair)
    assert_breaks(pair, f"mpirun -H node1:3 -np 3 --bind-to core {APP}", 3, "mpi.more-ranks-than-cores", "--bind-to none")
    assert_breaks(pair, f"mpirun -H node1:2 -np 2 --cpus-per-proc 2 {APP}", 2, "mpi.more-ranks-than-cores")


@pytest.mark.parametrize("launcher, options, word, cure", [
    ("openmpi5", "--map-by sockt", "sockt", "mpirun --hostfile"),
    ("openmpi4", "--mca btl self,sm,tcp", "sm", "mpirun --hostfile"),
    ("openmpi5", "-ppn 1", "-p", "mpirun -N 1"), ("openmpi4", "-f hosts", "-f", None),
    ("openmpi4", "--mca pml cm --mca mtl psm2", "PML", "mpirun --mca mtl psm2"),
    ("openmpi4", "--mca pml cm --mca mtl ofi -x FI_PROVIDER=verbs", "PML", "ofi --hostfile")])
def test_refusal_is_quoted(pair, options, word, cure):
    result = assert_breaks(pair, f"mpirun {options} --hostfile hosts -np 2 {APP}", 2, "trial.failed", cure)
    assert word.lower() in str(finding(result, "trial.failed")["details"]).lower()


@only("intel")
def test_forced_provider_that_is_absent(pair):
    assert_breaks(pair, f"mpirun -genv FI_PROVIDER verbs -machinefile hosts -n 2 {APP}", 2, "trial.failed", "mpirun -machinefile")


def line_with_two_hostfiles(cluster):
    cluster.head.write(f"{HOME}/a", f"{cluster.hosts[-2].name} slots=1\n")
    cluster.head.write(f"{HOME}/b", f"{cluster.hosts[-1].name} slots=1\n")
    return f"mpirun {TCP} -np 1 --hostfile a {APP} : -np 1 --hostfile b {APP}"


@only("openmpi5")
def test_version_5_refuses_a_hostfile_for_each_program(pair):
    assert "hostfile" in str(finding(assert_breaks(pair, line_with_two_hostfiles(pair), 2, "trial.failed"), "trial.failed"))


def test_each_program_has_its_own_hostfile(make_cluster):
    cluster = with_program(make_cluster(3))
    line = line_with_two_hostfiles(cluster)
    assert assert_runs(cluster, line, 2).report["trial"]["hosts"] == 2
    cluster["node1"].root(["rm", APP])
    assert not really_launch(cluster, line, 2, HANG_SECONDS)[0]
    assert loud(check(cluster, line, "--skip", "trial")) == [("mpi.program-missing", ["node1"])]


def assert_uses_both_hosts(cluster, line):
    result = assert_runs(cluster, line, 2)
    assert ([host["name"] for host in result.report["hosts"]], result.report["trial"]["hosts"]) == (["head", "node1"], 2)


@BOTH
def test_default_hostfile_of_the_installation(pair, launcher):
    file = "/etc/openmpi/openmpi" if launcher == "openmpi4" else f"{pair.launcher.prefix}/etc/prte"
    pair.head.write(f"{file}-default-hostfile", "head slots=1\nnode1 slots=1\n")
    assert_uses_both_hosts(pair, f"mpirun {TCP} -np 2 {APP}")


@only("openmpi5")
def test_rankfile_as_a_mapping(pair):
    pair.head.write(f"{HOME}/Ranks", "rank 0=head slot=0\nrank 1=node1 slot=0\n")
    mapped = f"{TCP} --map-by rankfile:file=Ranks -np 2 {APP}"
    assert_uses_both_hosts(pair, f"mpirun --hostfile hosts {mapped}")
    # The rankfile alone does not make its hosts available.
    assert "rankfile" in str(finding(assert_breaks(pair, f"mpirun {mapped}", 2, "trial.failed"), "trial.failed"))


@only("openmpi4")
def test_launch_agent_outside_the_path(pair):
    for host in pair.hosts:
        host.root("mkdir /alt; cp /usr/bin/orted /alt")
    pair["node1"].root("rm /usr/bin/orted")
    assert_runs(pair, f"mpirun {TCP} --launch-agent /alt/orted --hostfile hosts -np 2 {APP}", 2)


@BOTH
def test_ucx_allowed_on_any_device(pair):
    allowed = "--mca opal_common_ucx_tls any --mca opal_common_ucx_devices any"
    assert_runs(pair, f"mpirun --mca pml ucx {allowed} --hostfile hosts -np 2 {APP}", 2)


@BOTH
def test_comment_in_a_parameter_file_is_part_of_the_value(pair):
    pair.head.write(USER_FILE, "btl_tcp_if_include = eth0 # the cluster's network\n")
    assert_breaks(pair, f"mpirun {TCP} --hostfile hosts -np 2 {APP}", 2, "tcp.bad-setting", "btl_tcp_if_include")


@only("openmpi4")
def test_quotes_in_a_parameter_file_are_part_of_the_value(pair):
    pair.head.write(USER_FILE, "btl_tcp_if_include = 'eth0'\n")
    line = f"mpirun {TCP} --hostfile hosts -np 2 {APP}"
    # That makes it invalid, so it is ignored and every interface is used.
    assert_runs(pair, line, 2)
    pair.add_docker0(running=False)
    ran, real = really_launch(pair, line, 2, HANG_SECONDS)
    assert not ran and "'eth0'" in real.err
    result = check(pair, line, "--timeout", "4")
    assert result.status == 1 and "btl_tcp_if_include" in str(result.report["findings"]), result.out


@only("openmpi5")
def test_parameter_file_applies_with_prrte_in_another_prefix(pair):
    prefix = pair.launcher.prefix
    pair.add_docker0(running=False)
    for host in pair.hosts:
        host.root(f"mkdir -p /opt/prrte/bin; mv {prefix}/bin/prte* /opt/prrte/bin; ln -s {prefix}/lib {prefix}/share /opt/prrte")
        host.append(f"{prefix}/etc/openmpi-mca-params.conf", "\nbtl_tcp_if_include = eth0\n")
    pair.env |= {"OMPI_PRTERUN": "/opt/prrte/bin/prterun", "PRTE_PREFIX": "/opt/prrte",
                 "PATH": "/opt/prrte/bin:" + pair.env["PATH"]}
    assert_runs(pair, f"mpirun {TCP} --prefix /opt/prrte --hostfile hosts -np 2 {APP}", 2)


@only("openmpi5")
def test_version_5_ignores_the_old_names_for_placement(pair):
    give_two_cores(pair)
    pair.env |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"}
    assert_breaks(pair, f"mpirun {TCP} --hostfile hosts -np 3 {APP}", 3, "mpi.more-ranks-than-slots", "--oversubscribe")
    assert_breaks(pair, f"mpirun {TCP} -H node1:3 -np 3 {APP}", 3, "mpi.more-ranks-than-cores", "--bind-to none")


@only("openmpi5")
def test_new_prrte_ignores_the_settings_of_open_mpi(pair):
    pair.head.write(f"{HOME}/dead", "nosuch\n")
    pair.head.write(USER_FILE, f"plm_rsh_agent = false\norte_default_hostfile = {HOME}/dead\n")
    pair.env |= {"OMPI_MCA_plm_rsh_agent": "false", "OMPI_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
    assert_runs(pair, f"mpirun {TCP} -np 1 {APP}", 1)
    assert_breaks(pair, f"mpirun {TCP} --hostfile hosts -np 3 {APP}", 3, "mpi.more-ranks-than-slots", "--oversubscribe")


@only("openmpi4")
def test_build_without_pbs_support_stays_on_the_head(pair):
    pair.head.write(f"{HOME}/nodes", "head\nnode1\n")
    pair.env |= {"PBS_NODEFILE": f"{HOME}/nodes", "PBS_JOBID": "1.head", "PBS_ENVIRONMENT": "PBS_BATCH"}
    line = "mpirun --oversubscribe -np 2 hostname"
    assert pair.type(line.split()).wait().out.split() == ["head", "head"]
    result = check(pair, line)
    assert [code for code, _ in loud(result)] == ["hostfile.allocation-ignored"]
    assert sorted(pair.type(result.report["suggested"]["command"].split()).wait().out.split()) == ["head", "node1"]
    pair.head.write(f"{HOME}/nodes", "head\nhead\nnode1\nnode1\n")
    result = check(pair, line.replace("-np 2", "-np 4"))
    assert "--hostfile" in finding(result, "hostfile.allocation-ignored")["fix"] and result.report["suggested"]["tried"]


@only("openmpi4")
def test_tcp_that_is_asked_for_beside_an_rdma_port(pair):
    pair["node1"].start_sshd(wrapper="prlimit --memlock=65536")
    for host in pair.hosts:
        hardware.add_infiniband(host)
        host.write("/etc/openmpi/openmpi-mca-params.conf", "")
    line = f"mpirun --mca pml ^cm --mca btl tcp,self --hostfile hosts -np 2 {APP}"
    assert_runs(pair, line, 2)
    pair.add_docker0(running=False)
    assert_breaks(pair, line, 2, "tcp.duplicate-address", "btl_tcp_if_include")


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5", "mpich5"])
def test_routes_in_another_table(pair):
    move_behind_router(pair, pair.nodes)
    for host, gateway in ((pair.head, GATEWAY), (pair["node1"], "10.78.0.254")):
        host.root(f"ip route delete default; ip route add 10.76.0.0/14 via {gateway} table 52; ip rule add lookup 52")
        host.root("ip route add throw " + gateway.replace(".254", ".0/24") + " table 52")
    assert_runs(pair, " ".join(launchers.launch_line(pair)), 2)
