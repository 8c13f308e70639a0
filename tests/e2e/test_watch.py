"""--watch reports a job that gets stuck or dies, and is otherwise not to be noticed."""
import contextlib
import json
import os
import re
import signal
import time

import pytest

from cluster import HOME, hardware
from cluster.host import wait_until
from cluster.live_jobs import install_stuck, start_stuck
from scenarios.small_jobs import SmallJob, started

pytestmark = pytest.mark.spinning
NODES = {"node1": 1, "node2": 1}
UNDER_SRUN = {"launcher": "srun", "scheduler": "sbatch", "slots": NODES}
LAUNCHES = {"openmpi4": {}, "mpich": {"mpi": "mpich"}, "srun": UNDER_SRUN,
            "mpirun in sbatch": {"scheduler": "sbatch", "slots": NODES}}
# Stands in for a launcher, so that what reaches the launcher itself can be seen.
RECORDER = """#!/usr/bin/python3
import os, signal, sys, time
if "--version" in sys.argv:
    sys.exit()
for number in (signal.SIGUSR1, signal.SIGINT):
    signal.signal(number, lambda number, _: os.write(1, b"got %d\\n" % number))
print("ready", os.getpid(), flush=True)
while not os.path.exists("stop"):
    time.sleep(0.05)
print("done", flush=True)
"""


@contextlib.contextmanager
def watched(arguments, own="--stacks", **fields):
    job = SmallJob(source="mistakes.c", command=f"{{program}} {arguments}", **fields)
    with started(job, f"clustercheck --exec --watch 1 {own} --") as running:
        yield running


def own_processes(host):
    return [pid for pid, words in host.processes().items() if words.startswith("clustercheck")]


@pytest.mark.parametrize("fields", LAUNCHES.values(), ids=LAUNCHES)
def test_stuck_job_is_reported_once_and_ended(fields):
    # Debian's MPICH is stripped, and so does not show that the thread may not send.
    mode = "receive" if fields.get("mpi") else "heartbeat"
    with watched(mode, "--stacks --end-stuck --report json=report.json", **fields) as running:
        result = running.wait()
        report = json.loads(running.read("report.json"))
        running.cluster.await_no_leftovers()
    assert (result.status, result.err.count("error["), result.err.count("error[hung.deadlock]: rank 1")) == (124, 1, 1), result
    assert report["job"]["state"] == "stuck" and "three looks in a row" in result.err


def test_stuck_job_runs_on_and_then_ends_as_told():
    with watched("waitall") as running:
        wait_until(lambda: "hung.deadlock" in running.errors, "the report", 60)
        time.sleep(8)
        head = running.cluster.head
        head.kill([min(own_processes(head))], "TERM")
        result = running.wait()
        running.cluster.await_no_leftovers()
    assert result.status not in (0, 124) and result.err.count("error[") == 1, result


@pytest.mark.parametrize("fields", [{}, {"mpi": "mpich"}], ids=["openmpi4", "mpich"])
def test_job_whose_every_stream_is_full_is_still_ended(fields):
    with watched("print", "--end-stuck --report text=report.txt", line="{launch} 2>&1 | sleep 600", **fields) as running:
        wait_until(lambda: running.read("job.status"), "the launch to end", 120)
        assert running.read("job.status") == "124\n" and "hung.output" in running.read("report.txt")


def test_large_ranks_are_stuck_once_no_transfer_could_last_so_long():
    with watched("waitall", "--stacks --end-stuck", slots={"head": 2}, options="-x BALLAST_MIB=450") as running:
        result = running.wait()
    assert (result.status, result.err.count("error[hung.deadlock]"), result.err.count("warning[")) == (124, 1, 0), result


def test_quiet_job_is_never_ended_and_a_lasting_doubt_is_told():
    with watched("pause", "--stacks --end-stuck") as running:
        wait_until(lambda: "warning[hung.outside]" in running.errors, "the warning", 120)
        time.sleep(10)
        assert (running.read("job.status"), running.errors.count("warning[")) == ("", 1)


def test_ignored_finding_ends_no_job_and_a_quiet_one_gets_no_word():
    with watched("waitall", "--stacks --end-stuck --ignore hung.deadlock") as running:
        errors = running.await_ranks(2).errors
        time.sleep(75)
        assert (running.read("job.status"), running.errors) == ("", errors)


def test_job_that_advances_costs_no_login_and_no_sample(make_cluster):
    cluster = install_stuck(make_cluster(2))
    line = f"clustercheck -q --exec --watch 2 --stacks -- mpirun --hostfile hosts {cluster.program} log 0"
    running = cluster.type(["sh", "-c", f"exec {line} >job.log"])
    wait_until(lambda: "a step is done" in cluster.head.run("cat job.log").out, "the job", 60)
    time.sleep(4)
    logins = cluster["node1"].read("/run/sshd.log").count("Accepted")
    time.sleep(8)
    assert cluster["node1"].read("/run/sshd.log").count("Accepted") == logins
    cluster.head.write(f"{HOME}/stop", "")
    result = running.wait()
    assert (result.status, result.err) == (0, "")


def test_input_output_and_status_are_the_jobs(machine):
    result = machine.run(*"-q --exec --watch 1 -- mpirun -n 1 sh -c".split(), "sleep 3; tr a-z A-Z; exit 7", stdin="water\n")
    assert (result.status, result.out) == (7, "WATER\n") and "error[job.died]: the job exited with status 7" in result.err


@pytest.fixture
def recorded(machine):
    machine.head.write(f"{HOME}/mpirun", RECORDER, 0o755)
    words = "clustercheck --fail-on never --skip trial --exec --watch 1 --end-stuck -- ./mpirun -n 1 true".split()
    running = machine.type(["sh", "-c", 'exec "$@" >job.log', "sh", *words])
    wait_until(lambda: "ready" in machine.head.run("cat job.log").out, "the launcher")
    return running, lambda: machine.head.read(f"{HOME}/job.log")


def test_each_signal_arrives_once(machine, recorded):
    running, output = recorded
    (keeper,) = running.pids()
    os.kill(keeper, signal.SIGUSR1)
    wait_until(lambda: "got 10" in output(), "the signal to the process")
    # As a scheduler does. The session's leader is outside the host, so its number shows as 0.
    group = machine.head.root("ps -u mpi -o pid= -o sid= | awk '$2 == 0 {print $1}'").split()
    machine.head.kill(group, "INT")
    time.sleep(1)
    machine.head.write(f"{HOME}/stop", "")
    assert running.wait().status == 0 and output().splitlines()[1:] == ["got 10", "got 2", "done"]


def test_launchers_signal_is_ours(machine, recorded):
    running, output = recorded
    running.signal(signal.SIGTERM)
    result = running.wait()
    assert result.status == -signal.SIGTERM and "job.died" not in result.err
    machine.await_no_leftovers()


@pytest.mark.parametrize("victim", ["all", "watcher"])
def test_job_outlives_us(machine, recorded, victim):
    running, output = recorded
    own = own_processes(machine.head)
    machine.head.kill(own if victim == "all" else sorted(own)[1:])
    time.sleep(1)
    machine.head.write(f"{HOME}/stop", "")
    wait_until(lambda: "done" in output(), "the job's end")
    assert running.wait().status == (0 if victim == "watcher" else -signal.SIGKILL)
    machine.await_no_leftovers()


AT_A_TERMINAL = """import os, pty, sys, time
shell, terminal = pty.fork()
if shell == 0:
    os.execvp("bash", ["bash", "--norc", "-i"])
def await_text(words, seen=b""):
    while words not in seen:
        seen += os.read(terminal, 4096)
    sys.stdout.buffer.write(seen)
os.write(terminal, sys.argv[1].encode() + b"\\n")
await_text(b"is process")
os.write(terminal, b"\\x1a")
time.sleep(15)
os.system("touch stop; pkill -CONT -x mpirun")
os.write(terminal, b"fg\\n")
await_text(b"the sum is 0")
"""


@pytest.mark.parametrize("launcher", ["openmpi4", "mpich"])
def test_job_that_the_user_suspends_is_not_ended(make_cluster, launcher):
    machine = install_stuck(make_cluster(1, launcher=launcher))
    line = f"clustercheck --exec --watch 1 --end-stuck -- mpirun -n 1 {machine.program} compute 0"
    result = machine.type(["python3", "-c", AT_A_TERMINAL, line]).wait(60)
    assert result.status == 0 and "the sum is 0" in result.out and "told to end" not in result.out, result


def give_node1_an_older_cpu(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2, flags="avx avx2" if host.name == "node1" else "avx avx2 avx512f")


@pytest.mark.parametrize("mpi", ["openmpi4", "mpich"])
def test_illegal_instruction_points_to_the_cpus(mpi):
    with watched("illegal", mpi=mpi, set_up=give_node1_an_older_cpu) as running:
        result = running.wait()
    assert re.search(r"job.died.* on node1 .*\n?.* signal 4 \(illegal instruction\)", result.err), result.err
    assert "the CPUs of node1 lack" in result.err and "the job has died" in result.err and "Leave out" not in result.err


def test_kill_points_to_the_memory_limit():
    with watched("kill", options="--mem=1", line="export SLURM_KILL_BAD_EXIT=1; {launch}", **UNDER_SRUN) as running:
        result = running.wait()
    assert "error[job.died]: rank 1 on node2 was killed by signal 9" in result.err, result
    assert result.status != 0 and "1 MiB on each node (--mem)" in result.err


def test_job_that_is_running_already(make_cluster):
    cluster = install_stuck(make_cluster(2))
    job = start_stuck(cluster, "compute", "1")
    watcher = cluster.start("--hung", "--watch", "1", "--stacks", "--report", "text=report.txt")
    time.sleep(5)
    assert not cluster.head.path(f"{HOME}/report.txt").exists()
    cluster["node1"].kill([job.process_of(1)], "STOP")
    wait_until(cluster.head.path(f"{HOME}/report.txt").exists, "the report", 60)
    cluster["node1"].kill([job.process_of(1)], "CONT")
    assert job.finish() == 1
    assert watcher.wait().out.count("[hung.stopped]") == 1


def test_batch_job_is_watched_from_the_login_node():
    with started(SmallJob(source="mistakes.c", command="{program} waitall", **UNDER_SRUN)) as running:
        cluster = running.await_ranks(2).cluster
        watcher = cluster.start("--job", "1", "--watch", "1", "--stacks", "--report", "text=report.txt")
        wait_until(cluster.head.path(f"{HOME}/report.txt").exists, "the report", 60)
        cluster.head.root("scancel 1")
        result = watcher.wait()
    assert (result.status, result.out.count("error[hung.deadlock]")) == (1, 1), result
