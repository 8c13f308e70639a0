"""--hung finds the launcher, and locates what a job under mpirun waits for."""
import signal

import pytest

from cluster import HOME, hardware, launchers
from cluster.host import wait_until
from cluster.live_jobs import LiveJob, install_stuck, start_stuck, state_of
from scenarios.host_faults import hang_login
from support import assert_refused, finding, loud

pytestmark = pytest.mark.spinning
FIFO = "/var/tmp/results.fifo"


def sentences(result):
    return [group["text"] for group in result.report["job"]["groups"]]


@pytest.fixture
def cluster(make_cluster):
    return install_stuck(make_cluster())


def with_fifo(cluster):
    for host in cluster.hosts:
        host.root(["mkfifo", "-m", "666", FIFO])
    return cluster


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5", "mpich", "intel"])
def test_rank_on_a_fifo(make_cluster, launcher):
    cluster = with_fifo(install_stuck(make_cluster(launcher=launcher)))
    job = start_stuck(cluster, "open", "2", FIFO)
    result = cluster.check("--hung")
    assert (result.status, loud(result), result.report["unseen"]) == (1, [("hung.fifo", ["node2"])], [])
    assert sentences(result) == [f"rank 2 on node2 waits to open {FIFO}", "ranks 0-1,3 are running and send nothing"]
    seen = result.report["job"]
    assert (seen["state"], seen["ranks"], seen["hosts_with_daemon"]) == ("stuck", 4, ["node1", "node2", "node3"])
    assert result.report["launcher"]["name"] == cluster.launcher.kind
    assert "the sum" not in job.output, "the FIFO is among the program's arguments, and must not be opened"
    cluster["node2"].run(["cat", FIFO])
    assert job.finish() == 6


def test_rank_on_a_stalled_mount(cluster):
    hardware.hang_mount(cluster["node1"], "/scratch")
    cluster.head.write(f"{HOME}/run.sh", f"#!/bin/sh\n{cluster.program} open 1 /scratch/out\necho done\n", 0o755)
    cluster.command = ["./run.sh"]
    LiveJob(cluster).start(launchers.launch_line(cluster)).await_ranks(4)
    result = cluster.check("--hung", "--stacks")
    assert loud(result) == [("hung.file-system", ["node1"])]
    assert sentences(result) == ["rank 1 on node1 waits for the file system that holds /scratch/out, in main",
                                 "ranks 0,2-3 are in MPI_Barrier, called from end_step"]


def test_rank_that_waits_for_a_lock(cluster):
    cluster["node3"].write("/var/tmp/lock", "")
    cluster["node3"].start("exec flock /var/tmp/lock sh -c 'touch /tmp/held; sleep infinity'")
    wait_until(cluster["node3"].path("/tmp/held").exists, "the lock")
    start_stuck(cluster, "lock", "3", "/var/tmp/lock")
    found = finding(cluster.check("--hung"), "hung.lock")
    assert (found["severity"], found["message"]) == ("error", "rank 3 on node3 waits for a lock on /var/tmp/lock")


def test_rank_that_waits_for_data_is_only_described(cluster):
    start_stuck(with_fifo(cluster), "read", "1", FIFO)
    result = cluster.check("--hung")
    assert (loud(result), sentences(result)[0]) == ([], f"rank 1 on node1 waits for data from {FIFO}")


def test_stopped_rank_stays_stopped_and_the_fix_works(cluster):
    job = start_stuck(cluster, "compute", "1")
    pid = job.process_of(1)
    cluster["node1"].kill([pid], "STOP")
    result = cluster.check("--hung", "--stacks")
    assert loud(result) == [("hung.stopped", ["node1"])] and state_of(cluster["node1"], pid) == ("T", 0)
    cluster["node1"].run(finding(result, "hung.stopped")["fix"].split(": ")[1])
    assert job.finish() == 6


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5", "mpich"])
def test_rank_in_the_wrong_call(make_cluster, launcher):
    cluster = install_stuck(make_cluster(launcher=launcher))
    start_stuck(cluster, "receive", "2")
    quiet = cluster.run("--hung")
    assert quiet.status == 0 and "may be computing" in quiet.out and "No problems" not in quiet.out
    result = cluster.check("--hung", "--stacks")
    assert loud(result) == [("hung.deadlock", ["node2"])]
    groups = [(group["ranks"], group["call"], group["function"]) for group in result.report["job"]["groups"]]
    assert groups == [([2], "MPI_Recv", "receive_halo"), ([0, 1, 3], "MPI_Barrier", "end_step")]


def test_stack_that_is_sampled_in_a_linkers_stub(machine):
    start_stuck(install_stuck(machine), "stub", "0")
    assert sentences(machine.check("--hung", "--stacks")) == ["rank 0 on head is in MPI_Stub, called from main"]


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5", "mpich", "intel"])
def test_two_jobs_on_the_same_hosts_are_kept_apart(make_cluster, launcher):
    cluster = with_fifo(install_stuck(make_cluster(2, launcher=launcher)))
    start_stuck(cluster, "compute", "0", log="healthy.log")
    start_stuck(cluster, "open", "1", FIFO)
    refusal = cluster.run("--hung")
    assert_refused(refusal, "2 launchers", "compute 0", "open 1")
    healthy, stuck = (cluster.check("--hung", "--pid", entry.split()[0]) for entry in refusal.err.split("--pid ")[1:])
    assert (loud(healthy), sentences(healthy)) == ([], ["ranks 0-1 are running and send nothing"])
    assert (loud(stuck), stuck.report["job"]["ranks"]) == ([("hung.fifo", ["node1"])], 2)


def test_line_directory_and_environment_are_the_launchers(make_cluster):
    """Hydra cuts its list of hosts apart in place, and head is also the name of a program."""
    cluster = with_fifo(install_stuck(make_cluster(3, launcher="mpich5")))
    cluster.head.run(f"mkdir case; cp {cluster.program} case/solver")
    cluster.cwd = f"{HOME}/case"
    LiveJob(cluster).start(["mpirun", "-hosts", "node2:2,head", "./solver", "open", "1", FIFO]).await_ranks(3)
    cluster.env, cluster.cwd = {}, HOME
    result = cluster.check("--hung", "--save", "run.json")
    assert (loud(result), result.report["unseen"]) == ([("hung.fifo", ["node2"])], [])
    assert [(host["name"], host["slots"]) for host in result.report["hosts"]] == [("node2", 2), ("head", 1)]
    assert '"directory":"/home/mpi/case"' in cluster.head.read(f"{HOME}/run.json")


def test_hostfile_and_program_that_are_gone(cluster):
    start_stuck(with_fifo(cluster), "open", "3", FIFO)
    cluster["node1"].root(["rm", cluster.program])
    result = cluster.check("--hung", "--stacks")
    assert loud(result) == [("hung.fifo", ["node3"])] and finding(result, "mpi.program-missing")["severity"] == "note"
    assert sentences(result)[1] == "ranks 0-2 are in MPI_Barrier, called from end_step"
    cluster.head.run("rm hosts; mkfifo hosts")
    result = cluster.check("--hung")
    assert loud(result) == [("hung.fifo", ["node3"])] and "not a regular file" in result.report["unseen"][0]


def test_daemons_that_name_only_their_parent(make_cluster):
    cluster = with_fifo(install_stuck(make_cluster(6, launcher="intel")))
    cluster.env["I_MPI_HYDRA_BRANCH_COUNT"] = "2"
    start_stuck(cluster, "open", "5", FIFO)
    result = cluster.check("--hung")
    assert (loud(result), result.report["job"]["ranks"]) == ([("hung.fifo", ["node5"])], 6)


def test_login_that_never_starts_a_daemon(cluster):
    """Only the launcher's login hangs, so the check ssh finds nothing."""
    cluster.head.write(f"{HOME}/.bashrc", 'case $HOSTNAME,$BASH_EXECUTION_STRING in node2,*orted*) exec sleep 600;; esac\n')
    LiveJob(cluster).start(launchers.launch_line(cluster))
    wait_until(lambda: "sleep 600 " in cluster["node2"].processes().values(), "the login")
    early = cluster.check("--hung", "--timeout", "60")
    assert (early.status, early.report["job"]["state"]) == (0, "starting")
    wait_until(lambda: cluster.check("--hung", "--only", "hung").report["job"]["age_s"] > 12, "the job to grow old", 60)
    assert loud(cluster.check("--hung", "--timeout", "2", "--only", "hung")) == [("hung.not-started", ["node2"])]


def test_login_that_hangs_makes_the_job_stuck_once_it_has_had_its_time(cluster):
    hang_login(cluster["node2"])
    LiveJob(cluster).start(launchers.launch_line(cluster))
    wait_until(lambda: "sleep 600 " in cluster["node2"].processes().values(), "the login")
    assert cluster.check("--hung", "--timeout", "2").report["job"]["state"] == "starting"
    wait_until(lambda: cluster.check("--hung", "--timeout", "2").report["job"]["age_s"] > 12, "the job to grow old", 60)
    result = cluster.check("--hung", "--timeout", "2")
    assert (result.report["job"]["state"], loud(result)) == ("stuck", [("ssh.login-hangs", ["node2"])])


def test_host_that_cannot_be_reached_now_does_not_make_the_job_stuck(cluster):
    start_stuck(cluster, "compute", "0")
    cluster["node1"].stop_sshd()
    result = cluster.check("--hung")
    assert (result.report["verdict"], finding(result, "ssh.refused")["severity"]) == ("incomplete", "warning")
    cluster["node2"].root("ip link set eth0 down")
    result = cluster.check("--hung")
    assert (result.report["verdict"], result.report["job"]["state"]) == ("incomplete", "quiet")
    assert [one["severity"] for one in result.report["findings"] if one["hosts"] == ["node2"]] == ["warning"]


def test_ranks_that_the_kernel_does_not_show(cluster):
    for host in cluster.hosts:
        host.path(cluster.program).chmod(0o711)
    start_stuck(cluster, "compute", "0")
    result = cluster.check("--hung", "--only", "hung")
    assert (loud(result), result.report["job"]["state"]) == ([], "quiet")
    assert result.report["unseen"][-1].startswith("The kernel shows nothing of stuck on head,node[1-3]")


def test_stopped_launcher(cluster):
    job = start_stuck(cluster, "compute", "0")
    job.running.signal(signal.SIGSTOP)
    try:
        found = finding(cluster.check("--hung"), "hung.stopped")
    finally:
        job.running.resume()
    assert (found["message"], found["hosts"]) == ("mpirun on head is stopped by a signal", []) and "fg" in found["fix"]


def test_no_launcher(machine):
    assert_refused(machine.run("--hung"), "no mpirun", "--job")
    assert_refused(machine.run("--hung", "--pid", "1"), "another user's")
    machine.head.start(["sleep", "600"])
    wait_until(machine.head.processes, "the process")
    assert_refused(machine.run("--hung", "--pid", str(min(machine.head.processes()))), "is not a launcher")


def test_launchers_own_files_on_a_stalled_mount(cluster):
    cluster.head.root(f"mkdir -m 777 /scratch; cp {HOME}/hosts /scratch/hosts")
    line = ["mpirun", "--hostfile", "/scratch/hosts", cluster.program, "open", "1", FIFO, "/scratch/input"]
    cluster.env["PATH"] = f"/scratch/bin:/scratch/more:{launchers.USER_PATH}"
    LiveJob(with_fifo(cluster)).start(line).await_ranks(4)
    cluster.env = {}
    hardware.hang_mount(cluster.head, "/scratch")
    result = cluster.check("--hung", "--save", "run.json")
    assert loud(result) == [("hung.fifo", ["node1"])]
    of_path, of_line = result.report["unseen"]
    assert of_path.startswith("/scratch/bin in the job's PATH does not answer") and "hung mount" in of_line


def test_hostfile_that_has_been_changed_blames_no_host(cluster):
    cluster.list_hosts(["head", "node1", "node2"])
    start_stuck(cluster, "compute", "2")
    cluster.list_hosts(["head", "node1", "node3"])
    result = cluster.check("--hung", "--stacks")
    assert (loud(result), result.report["job"]["hosts_with_ranks"]) == ([], ["head", "node1", "node2"])
    assert "has been changed" in result.report["unseen"][0]


def test_launcher_that_has_moved_to_the_ranks_directory(cluster):
    line = ["mpirun", "-wdir", "/var/tmp", "--hostfile", "hosts", cluster.program, "compute", "0"]
    LiveJob(cluster).start(line).await_ranks(4)
    result = cluster.check("--hung")
    assert (loud(result), result.report["unseen"], result.report["job"]["ranks"]) == ([], [], 4)
