"""The trial launch starts nothing of the user's, writes nothing, and leaves nothing."""
import os
import signal

import pytest

from cluster import HOME, launchers, slurm
from cluster.host import wait_until
from support import loud

MPIRUN = ["mpirun", "--hostfile", "hosts", *launchers.OPEN_MPI_TCP]
TOUCH = "#!/bin/sh\ntouch ~/touched\n"


def files_of_the_user(cluster):
    return [sorted(name for name in host.root(["find", HOME, "/tmp", "/var/tmp", "/dev/shm", "-type", "f"]).split()
                   if ".clustercheck-mpi/" not in name) for host in cluster.hosts]


def test_program_script_and_modules_are_never_started(cluster):
    cluster.head.write(f"{HOME}/static", launchers.marking_program("-static"), 0o111)
    for name in ("job.sh", "env", "bin/python3"):
        cluster.head.write(f"{HOME}/{name}", TOUCH, 0o755)
    for name in ("train", "helper", "ast", "sitecustomize"):
        cluster.head.write(f"{HOME}/{name}.py", "import helper\nopen('/home/mpi/touched', 'w')\n")
    before = files_of_the_user(cluster)
    for command in ("./static", "./job.sh", "bash job.sh", "./env hostname", "time -o touched hostname", "bin/python3 train.py",
                    "-x PYTHONPATH=. python3 train.py", "python3 -m train"):
        assert cluster.check("--", *MPIRUN, *command.split()).report["trial"]["result"] == "passed", command
    assert files_of_the_user(cluster) == before


def test_doubt_about_the_program_skips_the_trial(cluster):
    cluster.head.write(f"{HOME}/job.sh", TOUCH, 0o755)
    for words in ("--new solver ./job.sh", "--new ./job.sh input", "--log-to=x ./job.sh"):
        trial = cluster.check("--", *MPIRUN, *words.split()).report["trial"]
        assert trial["result"] == "not_run" and "unknown option" in trial["summary"]


@pytest.mark.parametrize("launcher, options", [
    ("openmpi4", "--output-filename out --report-pid pid --report-uri uri --xml-file xml -s --mca orte_fork_agent ./touch"),
    ("openmpi5", "--output file=out --report-pid pid --preload-files hosts --runtime-options exec-agent=./touch"),
    ("mpich", "-outfile-pattern out%r -errfile-pattern err%r"), ("intel", "-outfile-pattern out%r -s all")])
def test_options_with_side_effects_do_not_take_effect(make_cluster, launcher, options):
    cluster = make_cluster(launcher=launcher)
    launchers.install_program(cluster)
    cluster.head.write(f"{HOME}/touch", TOUCH, 0o755)
    cluster.launch_options = [*cluster.launcher.options, *options.split()]
    cluster.env |= {"OMPI_MCA_orte_output_filename": f"{HOME}/log", "UCX_LOG_FILE": f"{HOME}/ucx", "UCX_LOG_LEVEL": "info"}
    before = files_of_the_user(cluster)
    assert cluster.check("--", *launchers.launch_line(cluster)).report["trial"]["result"] == "passed"
    assert files_of_the_user(cluster) == before


def test_srun_writes_nothing_and_allocates_nothing(cluster):
    slurm.start_slurm(cluster)
    cluster.head.write(f"{HOME}/touch", TOUCH, 0o755)
    for line, variables in [("srun hostname", {"SLURM_JOB_NODELIST": "node[1-2]"}), ("srun -w node1 hostname", {}),
                            ("mpirun.mpich -launcher slurm -hosts head hostname", {})]:
        assert cluster.check("--", *line.split(), env=variables).report["trial"]["result"] == "not_run"
    assert "JobId" not in cluster.head.run("scontrol show jobs").out
    slurm.allocate(cluster)
    cluster.head.start("srun -n6 sleep 100", env=cluster.env)
    before = files_of_the_user(cluster)
    options = "-oout -e err --prolog=./touch --task-epilog ./touch --bcast=/tmp/copy --exclusive".split()
    result = cluster.check("--", "srun", *options, "/bin/hostname", env={"SLURM_EPILOG": "./touch"})
    assert result.report["trial"]["result"] == "passed" and files_of_the_user(cluster) == before


def hang_in_callback(cluster):
    cluster.head.firewall("tcp dport 22 accept", "drop")


def hang_in_exchange(cluster):
    for node in cluster.nodes:
        node.firewall("tcp dport 22 accept", "drop")


def daemons(host):
    return {pid for pid, words in host.processes().items() if any(name in words for name in ("rted", "hydra_", "stand-in"))}


def await_clean_hosts(cluster, kept=None):
    def leftovers():
        return {host.name: found for host in cluster.hosts
                if (found := {pid: words for pid, words in host.processes().items()
                              if pid not in (kept or {}).get(host.name, ())})}

    wait_until(lambda: not leftovers(), leftovers, 12)
    assert [host.root("find /tmp -name '.clustercheck-trial-*'") for host in cluster.hosts] == [""] * len(cluster.hosts)


@pytest.mark.parametrize("launcher, fault, ending", [
    *((launcher, hang_in_callback, signal.SIGKILL) for launcher in ("openmpi4", "openmpi5", "mpich", "intel")),
    ("openmpi4", hang_in_exchange, signal.SIGINT), ("openmpi5", hang_in_exchange, None),
    ("mpich", hang_in_exchange, signal.SIGKILL),
    ("intel", hang_in_exchange, signal.SIGTERM), ("intel", hang_in_callback, None)])
def test_no_process_of_a_hung_trial_stays(make_cluster, launcher, fault, ending):
    cluster = make_cluster(launcher=launcher)
    launchers.install_program(cluster)
    fault(cluster)
    run = cluster.start("--only", "trial", "--timeout", "100" if ending else "4", "--", *launchers.launch_line(cluster))
    if ending:
        wait_until(lambda: all(map(daemons, cluster.nodes)), "the daemons")
        cluster.head.run("sleep 1.5")
        run.signal(ending)
    assert run.wait().status == (-ending if ending else 1)
    await_clean_hosts(cluster)


@pytest.mark.parametrize("launcher", ["openmpi4", "mpich"])
def test_another_job_on_the_same_ssh_master_and_a_launch_tree(make_cluster, launcher):
    cluster = make_cluster(6, launcher=launcher)
    launchers.install_program(cluster)
    cluster.head.write(f"{HOME}/.ssh/config", "ControlMaster auto\nControlPath /tmp/master-%h\nControlPersist 2\n")
    cluster.env["OMPI_MCA_routed_radix"] = "2"
    cluster.command = ["sleep", "600"]
    cluster.type(launchers.launch_line(cluster))
    wait_until(lambda: all("sleep 600 " in host.processes().values() for host in cluster.hosts), "the other job")
    others = {host.name: set(host.processes()) for host in cluster.hosts}
    cluster.command = []
    cluster["node4"].firewall("tcp dport 22 accept", "drop", hook="output")
    result = cluster.check("--only", "trial", "--timeout", "4", "--", *launchers.launch_line(cluster))
    assert loud(result)[0][0] == "trial.failed"
    await_clean_hosts(cluster, others)
    assert all("sleep 600 " in host.processes().values() for host in cluster.hosts)


def test_master_that_the_trial_opens_does_not_stay(cluster):
    launchers.install_program(cluster)
    cluster.head.write(f"{HOME}/.ssh/config", "ControlMaster auto\nControlPath /tmp/master-%h\nControlPersist 1h\n")
    assert cluster.check("--", *launchers.launch_line(cluster)).report["trial"]["result"] == "passed"
    await_clean_hosts(cluster)


def test_killed_head_under_slurm(cluster):
    launchers.install_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    for node in cluster.nodes:
        node.firewall("tcp dport 1024-2000 drop")
    run = cluster.start("--only", "trial", "--timeout", "100", "--", "srun", "--mpi=pmix", cluster.program)
    wait_until(lambda: all(map(daemons, cluster.nodes)), "the ranks")
    run.signal(signal.SIGKILL)
    run.wait()
    wait_until(lambda: not any(node.processes() for node in cluster.nodes), "the ranks to end", 40)


@pytest.mark.spinning
def test_repeated_trials_on_busy_processors_give_no_warning_and_leave_nothing(make_cluster):
    runs = 25 if os.environ.get("CLUSTERCHECK_SOAK") else 2
    for launcher in ("openmpi4", "mpich"):
        cluster = make_cluster(8, launcher=launcher)
        launchers.install_program(cluster)
        for _ in os.sched_getaffinity(0):
            cluster.switch.start("while :; do :; done", user="root", cwd="/")
        results = [cluster.check("--", *launchers.launch_line(cluster)) for _ in range(runs)]
        assert [(loud(result), result.report["trial"]["result"]) for result in results] == [([], "passed")] * runs
        await_clean_hosts(cluster)
        cluster.close()
