"""A run leaves no core file, host key or shell behind, and ends no process that it did not start."""
import pytest

from cluster import HOME, launchers, slurm
from cluster.host import wait_until
from real_launches import APP, check, with_program
from scenarios.host_faults import hang_login
from support import loud
from test_trial_safety import daemons, hang_in_exchange

WITH_CORES = ["prlimit", "--core=unlimited"]
LINE = {"openmpi4": f"mpirun --hostfile hosts {APP}", "openmpi5": f"mpirun --hostfile hosts {APP}",
        "mpich": f"mpirun -f hosts {APP}", "intel": f"mpirun -machinefile hosts {APP}"}
# Notes its limit, and crashes.
CRASH = r"""#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
int main(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_CORE, &limit);
  FILE* file = fopen("/home/mpi/limits", "a");
  fprintf(file, "%ld\n", (long)limit.rlim_cur);
  fclose(file);
  abort();
}"""


@pytest.mark.parametrize("launcher, names, variables", [
    *((launcher, 2, {}) for launcher in LINE), ("openmpi4", 4, {"OMPI_MCA_routed_radix": "1"}),
    ("openmpi4", 2, {"OMPI_MCA_plm_rsh_agent": "/usr/bin/ssh"}), ("intel", 4, {"I_MPI_HYDRA_BRANCH_COUNT": "2"})])
def test_no_process_of_a_trial_may_dump_core(make_cluster, launcher, names, variables):
    cluster = with_program(make_cluster(names, launcher))
    cluster.env |= variables
    for node in cluster.nodes:
        node.start_sshd(wrapper=" ".join(WITH_CORES))
    assert cluster.head.run("ssh node1 ulimit -c").out == "unlimited\n"
    cluster.head.write(f"{HOME}/core", "of the real job")
    result = cluster.type([*WITH_CORES, "clustercheck", "--format", "json", "--", *LINE[launcher].split()]).wait()
    assert result.report["trial"]["result"] == "passed"
    for node in cluster.nodes:
        for name in ("orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"):
            path = f"{cluster.launcher.prefix}/bin/{name}"
            if node.path(path).exists():
                node.write(path, launchers.compile_c(CRASH, "cc"), 0o755)
    cluster.type([*WITH_CORES, "clustercheck", "--only", "trial", "--timeout", "3", "--", *LINE[launcher].split()]).wait()
    assert set(cluster.head.read(f"{HOME}/limits").split()) == {"0"}
    assert cluster.head.read(f"{HOME}/core") == "of the real job"


def test_launcher_that_crashes_leaves_no_core(machine):
    version = 'if (count > 1 && strcmp(words[1], "--version") == 0) return puts("mpirun (Open MPI) 4.1.4") < 0;'
    crash = "#include <string.h>\n" + CRASH.replace("main(void) {", f"main(int count, char** words) {{ {version}")
    machine.head.write("/usr/bin/orterun", launchers.compile_c(crash, "cc"), 0o755)
    machine.head.write(f"{HOME}/core", "of the real job")
    for before in ([], ["prlimit", "--core=unlimited"]):
        machine.type([*WITH_CORES, "clustercheck", "--only", "trial", "--", *before, "mpirun", "-n", "1", "hostname"]).wait()
    assert set(machine.head.read(f"{HOME}/limits").split()) == {"0"}
    assert machine.head.read(f"{HOME}/core") == "of the real job"


def test_daemon_under_a_slurm_that_passes_no_limits_on(make_cluster):
    cluster = with_program(make_cluster(2))
    slurm.start_slurm(cluster, settings="PropagateResourceLimits=NONE")
    cluster["node1"].root(["prlimit", "--core=unlimited", "--pid", slurm.slurmd_pid(cluster["node1"])])
    slurm.allocate(cluster)
    assert cluster.type(["srun", "sh", "-c", "ulimit -c"]).wait().out == "unlimited\n"
    cluster["node1"].write("/usr/bin/orted", launchers.compile_c(CRASH, "cc"), 0o755)
    cluster.run("--only", "trial", "--timeout", "3", "--", "mpirun", APP)
    assert set(cluster.head.read(f"{HOME}/limits").split()) == {"0"}


def test_job_that_exec_starts_keeps_its_core_limit(machine):
    line = ["clustercheck", "--exec", "--", "mpirun", "-n", "1", "sh", "-c", "ulimit -c"]
    assert machine.type([*WITH_CORES, *line]).wait().out == "unlimited\n"


@pytest.mark.parametrize("launcher, names, variables", [
    *((launcher, 2, {}) for launcher in LINE), ("openmpi4", 4, {"OMPI_MCA_routed_radix": "1"})])
def test_known_hosts_gets_no_line(make_cluster, launcher, names, variables):
    cluster = with_program(make_cluster(names, launcher))
    cluster.env |= variables
    cluster.head.write(f"{HOME}/.ssh/config", "StrictHostKeyChecking accept-new\n")
    cluster.head.write(f"{HOME}/.ssh/known_hosts", "")
    assert check(cluster, LINE[launcher]).report["trial"]["result"] == "passed"
    assert cluster.head.read(f"{HOME}/.ssh/known_hosts") == ""
    cluster.trust_keys()
    cluster["node1"].new_host_key()
    cluster["node1"].start_sshd()
    assert loud(check(cluster, LINE[launcher])) == [("ssh.changed-key", ["node1"])]


def test_process_that_only_names_the_trials_folder_is_spared(make_cluster):
    cluster = with_program(make_cluster(2))
    hang_in_exchange(cluster)
    cluster.head.firewall("tcp dport 1024-1100 drop")
    run = cluster.start("--only", "trial", "--timeout", "4", "--", *launchers.launch_line(cluster))
    wait_until(lambda: daemons(cluster["node1"]), "the daemon")
    folder = "/tmp/" + next(cluster.head.path("/tmp").glob(".clustercheck-trial-*")).name
    for host in cluster.hosts:
        host.start(["sh", "-c", f"du -s {folder}; sleep 600; :"])
        host.start(["sleep", "601"], env={"OLDPWD": folder})
        host.start(["tail", "-F", f"{folder}/stand-in"])
    assert run.wait().status == 1
    for host in cluster.hosts:
        wait_until(lambda: sorted(words.split()[0] for words in host.processes().values()) == ["sh", "sleep", "sleep", "tail"],
                   host.processes)


def test_logins_that_hang_do_not_pile_up(make_cluster):
    cluster = make_cluster(3)
    hang_login(cluster["node2"])

    def sleepers():
        return list(cluster["node2"].processes().values()).count("sleep 600 ")

    for _ in range(3):
        assert loud(cluster.check("hosts", "--timeout", "2")) == [("ssh.login-hangs", ["node2"])]
        wait_until(lambda: sleepers() == 1, sleepers)
    cluster.head.write(f"{HOME}/.bashrc", '[ -t 0 ] && [ -z "$INNER" ] && INNER=1 exec bash -i\n')
    assert cluster.check().status == 0
    assert not list(cluster.head.path("/tmp").glob(".clustercheck-hung-logins-*"))
