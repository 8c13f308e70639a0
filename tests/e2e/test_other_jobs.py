"""The trial shares nothing with another job, and leaves nothing however it ends."""
import contextlib
import os
import signal
import time

import pytest

from cluster import HOME, launchers, slurm
from cluster.host import wait_until
from real_launches import APP, assert_breaks, assert_runs, check, with_program

ROUNDS = 20 if os.environ.get("CLUSTERCHECK_SOAK") else 1
MASTERS = "ControlMaster auto\nControlPath /tmp/master-%h\n"
# Its ranks say that they have started, wait for a file, and say that they lived to see it.
JOB = '#!/bin/sh\ntouch "$1.started.$(hostname)"\nuntil [ -e "$1.go" ]; do sleep 0.1; done\ntouch "$1.survived.$(hostname)"\n'


def sockets_of_masters(cluster):
    return [path.name for host in cluster.hosts for path in host.path("/tmp").glob("master-*")]


def stand_ins(host):
    return [pid for pid, words in host.processes().items() if "stand-in --as-rank" in words]


class OtherJob:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        cluster.head.write(f"{HOME}/job", JOB, 0o755)
        self.running = cluster.type([*launchers.launch_line(cluster)[:-1], "./job", name])
        wait_until(lambda: self.count("started") == len(cluster.hosts), f"the job {name} to start")

    def count(self, word):
        return len(list(self.cluster.head.path(HOME).glob(f"{self.name}.{word}.*")))

    def survives(self):
        self.cluster.head.write(f"{HOME}/{self.name}.go", "")
        self.running.wait(20)
        return self.count("survived") == len(self.cluster.hosts)


@contextlib.contextmanager
def held_trial(cluster, *options):
    """Inside, ranks run on all hosts. clustercheck itself is stopped meanwhile, so the trial lasts.

    A launcher that waits for a file keeps the trial from ending before that.
    """
    real = cluster.type(["sh", "-c", "command -v mpirun"]).wait().out.strip()
    gate = cluster.head.path(f"{HOME}/gate")
    cluster.head.write(f"{HOME}/held/mpirun", f'#!/bin/sh\n[ "$1" = --version ] || {{ touch {HOME}/gate; '
                       f'while [ -e {HOME}/gate ]; do sleep 0.02; done; }}\nexec {real} "$@"\n', 0o755)
    run = cluster.start("--format", "json", "--only", "trial", *options, "--", "held/mpirun", *launchers.launch_line(cluster)[1:])
    wait_until(gate.exists, "the launcher")
    run.signal(signal.SIGSTOP)
    try:
        gate.unlink()
        wait_until(lambda: all(map(stand_ins, cluster.hosts)), "the ranks")
        yield run
    finally:
        run.resume()


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5", "mpich"])
@pytest.mark.parametrize("persist", ["", "ControlPersist 1\n"])
def test_jobs_before_during_and_after_a_trial_survive(make_cluster, launcher, persist):
    cluster = with_program(make_cluster(3, launcher))
    cluster.head.write(f"{HOME}/.ssh/config", MASTERS + persist)
    for turn in range(ROUNDS):
        # Without a job before it, the trial's ssh is the first, and so the one that could become the master.
        for has_job_before in (False, True):
            name = f"{turn}-{has_job_before}"
            jobs = [OtherJob(cluster, f"before{name}")] if has_job_before else []
            with held_trial(cluster) as run:
                jobs.append(OtherJob(cluster, f"during{name}"))
            assert run.wait().report["trial"]["result"] == "passed"
            jobs.append(OtherJob(cluster, f"after{name}"))
            assert [job.survives() for job in reversed(jobs)] == [True] * len(jobs)
            cluster.await_no_leftovers()


@pytest.mark.parametrize("launcher, options, variables", [
    ("openmpi4", "--mca routed_radix 1", {}), ("openmpi5", "--prtemca rml_base_radix 1", {}),
    ("intel", "", {"I_MPI_HYDRA_BRANCH_COUNT": "1"}), ("mpich", "-launcher-exec /usr/bin/ssh", {}),
    ("openmpi4", "", {"OMPI_MCA_plm_rsh_agent": "ssh -o ControlMaster=auto"}),
    ("openmpi5", "--mca plm_rsh_args -M", {}), ("openmpi4", "--mca plm_rsh_agent ./myssh", {}),
    ("mpich", "", {"JUMP": "ProxyJump head"}), ("openmpi4", "", {"JUMP": "ProxyJump head"})])
def test_no_login_of_a_trial_becomes_a_master(make_cluster, launcher, options, variables):
    cluster = with_program(make_cluster(3, launcher))
    jump = f"Host node*\n{variables['JUMP']}\n" if "JUMP" in variables else ""
    cluster.head.write(f"{HOME}/.ssh/config", MASTERS + jump)
    cluster.head.write(f"{HOME}/myssh", '#!/bin/sh\nexec /usr/bin/ssh "$@"\n', 0o755)
    cluster.env |= variables
    cluster.launch_options = [*cluster.launcher.options, *options.split()]
    with held_trial(cluster, "--ssh", "ssh") as run:
        assert sockets_of_masters(cluster) == []
    assert run.wait().report["trial"]["result"] == "passed"


def test_ssh_options_of_open_mpi_5_in_a_tree(make_cluster):
    """Open MPI 5 cuts them at the first =. That must break the user's own options, and not the trial's."""
    cluster = with_program(make_cluster(3, "openmpi5"))
    line = f"mpirun --prtemca rml_base_radix 1 --hostfile hosts {APP}"
    cluster.head.write(f"{HOME}/.prte/mca-params.conf", "plm_ssh_args = -q\n")
    assert assert_runs(cluster, line, 3).report["unseen"] == []
    cluster.head.write(f"{HOME}/.prte/mca-params.conf", "plm_ssh_args = -o ConnectTimeout=9\n")
    assert "gave no reason" in assert_breaks(cluster, line, 3, "trial.failed").out


def test_remote_shell_that_cannot_be_kept_from_becoming_a_master(make_cluster):
    cluster = with_program(make_cluster(2))
    cluster.head.write(f"{HOME}/.ssh/config", MASTERS)
    cluster.head.write(f"{HOME}/myssh", '#!/bin/sh\nhost=$1; shift\nexec /usr/bin/ssh "$host" -- "$@"\n', 0o755)
    result = check(cluster, f"mpirun --mca plm_rsh_agent ./myssh --hostfile hosts {APP}", "--ssh", "ssh")
    assert result.report["verdict"] == "incomplete" and "ssh master" in result.report["unseen"][0]


def test_next_job_on_the_trials_port_survives(make_cluster):
    cluster = with_program(make_cluster(3, "mpich"))
    cluster.env["MPIEXEC_PORT_RANGE"] = "20000:20000"
    with held_trial(cluster) as run:
        cluster.head.kill([pid for pid, words in cluster.head.processes().items() if words.startswith("/usr/bin/mpirun")])
        wait_until(lambda: not cluster.head.listens_on(20000), "the port to be free")
        job = OtherJob(cluster, "next")
    run.wait()
    assert job.survives()


def temporary_files(cluster):
    listing = "find /tmp /var/tmp /dev/shm -mindepth 1 -maxdepth 2 -user mpi -not -path '*/.clustercheck-mpi*'"
    return {host.name: found for host in cluster.hosts if (found := host.run(listing, user="root", cwd="/").out.split())}


@pytest.mark.parametrize("launcher", launchers.LAUNCHERS)
def test_interrupted_trial_leaves_no_file(make_cluster, launcher):
    cluster = with_program(make_cluster(3, launcher))
    cluster.list_hosts(cluster.slots, dict.fromkeys(cluster.slots, 2))
    cluster.launch_options = ["--bind-to", "none"]
    cluster.env["TMPDIR"] = "/var/tmp"
    moments = 15 if os.environ.get("CLUSTERCHECK_SOAK") else 3
    for moment in range(moments):
        run = cluster.start("--only", "trial", "--", *launchers.launch_line(cluster))
        wait_until(lambda: list(cluster.head.path("/tmp").glob(".clustercheck-trial-*/*/given/launcher")), "the launcher")
        time.sleep(0.9 * moment / moments)
        run.signal(signal.SIGINT)
        run.wait()
        cluster.await_no_leftovers()
        assert temporary_files(cluster) == {}, moment


def test_files_of_another_job_stay(make_cluster):
    cluster = with_program(make_cluster(3))
    with held_trial(cluster) as run:
        job = OtherJob(cluster, "other")
        run.signal(signal.SIGINT)
    run.wait()
    assert [len(files) for files in temporary_files(cluster).values()] == [2, 2, 2] and job.survives()


def test_next_run_removes_the_folder_of_a_killed_one(cluster):
    with_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    for node in cluster.nodes:
        node.firewall("tcp dport 1024-2000 drop")
    run = cluster.start("--only", "trial", "--timeout", "100", "--", "srun", "--mpi=pmix", APP)
    wait_until(lambda: all(map(stand_ins, cluster.nodes)), "the ranks")
    for node in cluster.nodes:
        node.kill(node.processes(), "STOP")
        node.kill(node.processes())
    run.signal(signal.SIGKILL)
    run.wait()
    assert all(list(node.path("/tmp").glob(".clustercheck-trial-*")) for node in cluster.nodes)
    assert cluster.run("--only", "cpu").status == 0
    wait_until(lambda: ".clustercheck-trial" not in str(temporary_files(cluster)), lambda: temporary_files(cluster))
