"""The trial launch: what it shows, and what it decides."""
import pytest

from cluster import HOME, hardware, launchers, slurm
from scenarios.network_faults import miswire_second_network
from support import finding, loud, status_of

ALL_SIX = pytest.mark.parametrize("launcher", launchers.LAUNCHERS)


def line_of(cluster):
    launchers.install_program(cluster)
    return ["--", *launchers.launch_line(cluster)]


@ALL_SIX
def test_exec_launches_after_a_trial(make_cluster, launcher):
    cluster = make_cluster(launcher=launcher)
    cluster.list_hosts(cluster.slots, {"node1": 2})
    result = cluster.run("--exec", *line_of(cluster))
    assert "No problems" in result.err and "a trial launch of 5 ranks on 4 hosts passed" in result.err
    assert "all 5 ranks exchanged data" in result.out


@ALL_SIX
def test_exec_under_srun(make_cluster, launcher):
    cluster = make_cluster(launcher=launcher)
    launchers.install_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    result = cluster.run("--exec", "--", "srun", f"--mpi={cluster.launcher.pmi}", cluster.program)
    assert "a trial launch of 3 ranks on 3 hosts passed" in result.err and "all 3 ranks exchanged data" in result.out


# Open MPI 4 calls this function in the middle of MPI_Init, when it listens but cannot take messages yet.
LINGERING_IN_INIT = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>
int mca_pml_base_bsend_init(char threads) {
  close(creat("/tmp/lingered", 0600));
  for (int turn = 0; turn < 1000; ++turn) {
    ((void (*)(void))dlsym(RTLD_DEFAULT, "opal_progress"))();
    usleep(1000);
  }
  return ((int (*)(char))dlsym(dlopen("libmpi.so.40", RTLD_LAZY), "mca_pml_base_bsend_init"))(threads);
}
"""


def test_rank_that_is_slow_in_init_under_srun_gets_no_early_message(make_cluster):
    cluster = make_cluster(launcher="openmpi4")
    launchers.install_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    slow = cluster["node2"]
    slow.write("/opt/linger.so", launchers.compile_c(LINGERING_IN_INIT, "cc", "-shared", "-fPIC"), 0o755)
    slow.write("/etc/ld.so.preload", "/opt/linger.so\n")
    result = cluster.check("--", "srun", "--mpi=pmix", cluster.program)
    assert slow.path("/tmp/lingered").exists()
    assert (result.status, result.report["trial"]["result"]) == (0, "passed")


@ALL_SIX
def test_trial_of_a_host_list_has_one_rank_per_host(make_cluster, launcher):
    cluster = make_cluster(launcher=launcher)
    cluster.list_hosts(cluster.slots, {"node1": 2})
    assert "nothing was launched" in cluster.run("hosts").out
    result = cluster.check("hosts", "--trial")
    assert (loud(result), result.report["trial"]["result"], result.report["trial"]["ranks"]) == ([], "passed", 4)
    assert "the launcher's library" in result.report["caveats"][0]


def test_trial_of_an_allocation(cluster):
    slurm.start_slurm(cluster)
    slurm.allocate(cluster, 3, "--ntasks-per-node=2")
    assert "a trial launch of 3 ranks on 3 hosts passed" in cluster.run("--trial").out
    by_srun = cluster.run("--trial", "--mpi", "slurm", env={"SLURM_MPI_TYPE": "pmix"})
    assert "a trial launch of 3 ranks on 3 hosts passed" in by_srun.out, by_srun


def test_summary_says_what_was_not_shown(cluster):
    cluster.head.write(f"{HOME}/job.sh", "#!/bin/bash\n", 0o755)
    shown = cluster.run("--", "mpirun", "--hostfile", "hosts", "-n", "3", "./job.sh").out
    assert "Only bash could be checked" in shown and "given no ranks: node3" in shown and "the launcher's library" in shown
    assert "nothing was launched" in cluster.run("--skip", "trial", *line_of(cluster)).out
    cluster["node2"].stop_sshd()
    assert "nothing was launched: the launch needs node2, where the login failed" in cluster.run(*line_of(cluster)).out


def test_wrappers_before_the_launcher(cluster):
    cluster.add_docker0(running=True)
    line = line_of(cluster)[1:]
    result = cluster.run("--exec", "--", "time", "timeout", "100", "env", "OMPI_MCA_btl_tcp_if_include=eth0", *line)
    assert "passed" in result.err and "all 4 ranks" in result.out
    cured = cluster.check("--", "nice", "env", "X=1", *line).report["suggested"]
    assert cured["tried"] and cured["command"].startswith("nice env X=1 mpirun --mca btl_tcp_if_include")


def test_several_programs_each_get_their_own_stand_in(cluster):
    line_of(cluster)
    cluster.head.write(f"{HOME}/apps", f"-n 1 {cluster.program}\n-n 3 env X=1 {cluster.program}\n")
    for programs in (["-n", "1", cluster.program, ":", "-n", "3", cluster.program], ["--app", "apps"]):
        assert cluster.check("--", "mpirun", "--hostfile", "hosts", *programs).report["trial"]["ranks"] == 4


def test_hosts_that_keep_the_stand_in_in_different_places(cluster):
    cluster["node2"].root("mount -o remount,noexec /tmp")
    assert cluster.check(*line_of(cluster)).report["trial"]["result"] == "passed"


def test_pass_overrules_an_error_that_it_tested(cluster):
    cluster["node2"].write("/usr/local/bin/orted", '#!/bin/sh\nexec /usr/bin/orted "$@"\n', 0o755)
    cluster["node2"].write("/usr/local/bin/mpirun", "#!/bin/sh\necho 'mpirun (Open MPI) 2.1.1'\n", 0o755)
    line = line_of(cluster)
    assert cluster.check("--skip", "trial", *line).status == 1
    result = cluster.check("--save", "run.json", *line)
    assert result.status == 0 and "overruled" in str(finding(result, "mpi.daemon-version"))
    assert cluster.check("--from", "run.json").report["findings"] == result.report["findings"]
    cluster.head.write(f"{HOME}/policy.toml", '[severity]\n"mpi.daemon-version" = "error"\n')
    assert cluster.check("--from", "run.json", "--config", "policy.toml").status == 1


def test_pass_overrules_a_fault_of_a_network_that_was_not_used(cluster):
    miswire_second_network(cluster)
    # The rules cannot see what a wrapper adds.
    cluster.head.write("/usr/local/bin/mpirun", '#!/bin/sh\nOMPI_MCA_btl_tcp_if_include=eth0 exec /usr/bin/mpirun "$@"\n', 0o755)
    result = cluster.check(*line_of(cluster))
    assert result.status == 0 and "overruled" in str(finding(result, "tcp.unreachable"))


def test_pass_does_not_overrule_a_pair_that_it_did_not_meet(make_cluster):
    cluster = make_cluster(12)
    cluster["node5"].firewall("tcp dport 22 accept", f"ip saddr {cluster['node2'].address} reject")
    result = cluster.check(*line_of(cluster))
    assert (result.status, result.report["trial"]["result"], loud(result)) == (1, "passed", [("tcp.blocked", ["node2", "node5"])])


def test_cure_that_fails_is_not_offered(cluster):
    cluster.add_docker0(running=False)
    cluster.launch_options = [*cluster.launcher.options, "--map-by", "sockt"]
    result = cluster.check("--save", "run.json", *line_of(cluster))
    assert result.report["suggested"] == {"args": [], "env": {}, "command": None, "tried": False}
    assert "btl_tcp_if_include" not in finding(result, "tcp.duplicate-address")["fix"]
    again = cluster.run("--from", "run.json").out
    assert "is not offered" in again and "sockt" in again


def test_slow_trial_that_advances_passes(make_cluster):
    cluster = make_cluster(2)
    assert cluster.run("hosts").status == 0
    cluster["node1"].root("tc qdisc add dev eth0 root tbf rate 750kbit burst 16kb latency 300ms")
    # node1's rank hands each message to its kernel whole, and so is done 5 s before the last one has arrived.
    cluster["node1"].root("sysctl -q net.ipv4.tcp_wmem='4096 4194304 4194304'")
    cluster.env["OMPI_MCA_btl_tcp_eager_limit"] = "2097152"
    result = cluster.check("--timeout", "3", *line_of(cluster))
    assert (result.report["trial"]["result"], loud(result)) == ("passed", [])


def test_trial_that_never_ends_advancing_is_incomplete(make_cluster):
    cluster = make_cluster(2)
    assert cluster.run("hosts").status == 0
    cluster["node1"].root("tc qdisc add dev eth0 root tbf rate 200kbit burst 4kb latency 300ms")
    result = cluster.check("--timeout", "1.5", "--only", "trial", *line_of(cluster))
    assert (result.report["verdict"], status_of(result, "trial"), loud(result)) == ("incomplete", "incomplete", [])


def test_corrected_command_gives_every_rank_the_variable(cluster):
    suggested = cluster.check("--", "env", "OMP_NUM_THREADS=1", *line_of(cluster)[1:]).report["suggested"]
    command = suggested["command"].replace(cluster.program, "printenv OMP_NUM_THREADS")
    assert suggested["tried"] and cluster.type(["sh", "-c", command]).wait().out == "1\n" * 4


def test_more_threads_than_cpus(cluster):
    line = line_of(cluster)
    bound = cluster.check("--", "mpirun", "--bind-to", "core", "-x", "OMP_NUM_THREADS=2", *line[2:])
    assert "bound to 1 CPU" in finding(bound, "trial.too-many-threads")["message"] and bound.report["suggested"]["tried"]
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2)
    crowded = cluster.check("--", "mpirun", "--bind-to", "none", "-x", "OMP_NUM_THREADS=8", *line[2:])
    assert "8 threads would run on 2 CPUs" in finding(crowded, "trial.too-many-threads")["message"]
