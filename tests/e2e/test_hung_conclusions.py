"""--hung follows the waits to their root, and says whether any rank can advance."""
import contextlib
import re

import pytest

from cluster import HOME, hardware, slurm
from cluster.host import wait_until
from cluster.live_jobs import LiveJob, install_stuck
from scenarios.small_jobs import PROGRAMS, SmallJob, started
from support import assert_refused, finding, loud

pytestmark = pytest.mark.spinning
THREE = {"head": 1, "node1": 1, "node2": 1}
NODES = {"node1": 1, "node2": 1}


@contextlib.contextmanager
def hanging(arguments="", source="mistakes.c", **fields):
    job = SmallJob(source=source, command=f"{{program}} {arguments}", **fields)
    with started(job) as running:
        yield running.await_ranks(job.ranks)


def look(running, *options):
    return running.cluster.check("--hung", *options)


def line_of(source, words):
    return next(number for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if words in line)


def assert_stuck(result, code, hosts):
    assert (result.status, result.report["job"]["state"], loud(result)) == (1, "stuck", [(code, hosts)]), result.report
    assert result.report["bad_hosts"] == [] or code == "hung.file-system"
    return finding(result, code)


def assert_probably_stuck(result, code, hosts, doubt):
    assert (result.status, loud(result), result.report["job"]["probably_stuck"]) == (0, [(code, hosts)], True), result.report
    assert doubt in str(finding(result, code)["details"])


@pytest.mark.parametrize("slots", [{"head": 2}, {"head": 1, "node1": 1}], ids=["one host", "two"])
@pytest.mark.parametrize("mpi", ["openmpi4", "mpich"])
@pytest.mark.parametrize("mode, call", [("waitall", "MPI_Waitall"), ("wait", "MPI_Wait")])
def test_all_ranks_in_one_call(mode, call, mpi, slots):
    with hanging(mode, mpi=mpi, slots=slots) as running:
        found = assert_stuck(look(running, "--stacks"), "hung.deadlock", [])
    line = line_of("mistakes.c", f"{call}(")
    assert f"are in {call}, called from" in found["message"] and f"(mistakes.c:{line})" in found["message"]
    assert (found["file"].endswith("mistakes.c"), found["line"]) == (True, line)


def test_ranks_that_are_large_enough_for_a_long_transfer():
    with hanging("waitall", slots={"head": 2}, line="BALLAST_MIB=600; export BALLAST_MIB; {launch}") as running:
        assert_probably_stuck(look(running, "--stacks"), "hung.deadlock", [], "a very long transfer")
        shown = running.cluster.run("--hung", "--stacks").out
    assert "probably stuck" in shown and "may be computing" not in shown


def test_exception_on_one_rank():
    with hanging(source="exception.py", slots=THREE) as running:
        result = look(running, "--stacks")
    found = assert_stuck(result, "hung.deadlock", ["node1"])
    assert found["message"].startswith("rank 1 on node1 is in MPI_Finalize, called from Python") and "-m mpi4py" in found["fix"]
    assert "0x" not in str(result.report["job"]["groups"])


@pytest.mark.parametrize("mpi", ["openmpi4", "mpich"])
def test_fortran_has_its_own_names_and_lines(mpi):
    with hanging(source="lost_halo.f90", mpi=mpi, slots=THREE) as running:
        result = look(running, "--stacks")
    assert_stuck(result, "hung.deadlock", ["node1"])
    assert [(group["function"], group["line"]) for group in result.report["job"]["groups"]] == [
        ("halo_mod::exchange", line_of("lost_halo.f90", "MPI_Recv")), ("the main program", line_of("lost_halo.f90", "Barrier"))]


@pytest.mark.parametrize("mode", ["heartbeat", "napper"])
def test_other_thread_is_no_progress(mode):
    with hanging(mode, slots=THREE) as running:
        assert look(running).report["job"]["state"] == "quiet"
        assert_stuck(look(running, "--stacks"), "hung.deadlock", ["node1"])


def test_heartbeat_of_a_thread_that_may_send():
    with hanging("heartbeat", slots=THREE, options="-x MULTIPLE=1") as running:
        assert_probably_stuck(look(running, "--stacks"), "hung.deadlock", ["node1"], "could yet send")


@pytest.mark.parametrize("mpi", ["openmpi4", "mpich"])
def test_rank_that_is_killed_under_srun(mpi):
    with hanging("kill", mpi=mpi, launcher="srun", scheduler="sbatch", slots=NODES) as running:
        wait_until(lambda: "task 1: Killed" in running.errors, "srun's message")
        for options in ([], ["--stacks", "--timeout", "2"]):
            found = assert_stuck(running.cluster.check("--job", "1", *options), "hung.rank-ended", ["node2"])
            assert found["message"].startswith("rank 1 on node2 was killed by signal 9") and "memory" in str(found["details"])


def test_rank_that_has_left_without_a_word():
    with hanging("vanish", launcher="srun", scheduler="salloc", slots=NODES) as running:
        assert loud(look(running)) == []
        assert "rank 1 on node2 has ended" in assert_stuck(look(running, "--stacks"), "hung.rank-ended", ["node2"])["message"]


def test_file_whose_data_never_comes():
    def mount(cluster):
        hardware.mount_silent_files(cluster["node1"], "/scratch")

    with hanging("read /scratch/mesh", set_up=mount) as running:
        node = running.cluster["node1"]
        wait_until(lambda: "_bit" in node.read(f"/proc/{running.process_of(1)}/wchan"), "the wait for the page")
        node.write("/run/wchan", "cl_sync_io_wait")
        node.root(["mount", "--bind", "/run/wchan", f"/proc/{running.process_of(1)}/wchan"])
        found = assert_stuck(look(running, "--only", "hung"), "hung.file-system", ["node1"])
    assert found["message"] == "rank 1 on node1 waits for the file system that holds /scratch/mesh"


@pytest.mark.parametrize("fields", [{}, {"mpi": "mpich"}, {"launcher": "srun", "scheduler": "salloc", "slots": NODES}],
                         ids=["openmpi4", "mpich", "srun"])
@pytest.mark.parametrize("options", [[], ["--stacks"]], ids=["plain", "stacks"])
def test_output_that_nobody_reads(fields, options):
    with hanging("print", line="{launch} | sleep 600", **fields) as running:
        assert "sleep (process" in str(assert_stuck(look(running, *options), "hung.output", [])["details"])


def test_output_that_is_read_slowly():
    with hanging("print", mpi="mpich", line="{launch} | while read -r line; do sleep 0.1; done") as running:
        assert loud(look(running, "--stacks")) == []


@pytest.mark.parametrize("mode, code, words", [
    ("child", "hung.pipe", "yes (process"), ("mutex", "hung.threads", "all its threads wait"),
    ("lock lock", "hung.lock", "rank 0 on head is in MPI_Barrier")])
def test_wait_that_leads_back_into_the_job(mode, code, words):
    with hanging(mode, slots={"head": 2}) as running:
        found = assert_stuck(look(running, "--stacks"), code, ["head"])
    assert found["message"].startswith("rank 1 on head") and words in str(found["details"])


def test_input_is_followed_through_the_launcher():
    with hanging("input", line="sleep 1d | {launch}") as running:
        assert "sleep (process" in str(assert_stuck(look(running, "--stacks"), "hung.pipe", ["head"])["details"])
    with hanging("input", line="sleep 2h | {launch}") as running:
        assert_probably_stuck(look(running, "--stacks"), "hung.pipe", ["head"], "ends by itself")
    with hanging("input", line="sleep 100 | {launch}") as running:
        result = running.cluster.run("--hung", "--stacks")
    assert result.status == 0 and "its ranks wait" in result.out and "warning" not in result.out


def test_wait_whose_end_cannot_be_seen():
    with hanging("pause") as running:
        assert_probably_stuck(look(running, "--stacks"), "hung.outside", ["node1"], "may yet come")


def test_endless_loop_stays_quiet():
    with hanging("spin") as running:
        result = running.cluster.run("--hung", "--stacks")
    assert result.status == 0 and "may be computing" in result.out
    assert re.search(r"rank 1 on node1 is in spin \(mistakes.c:\d+\), outside MPI", result.out)


def test_job_that_crawls():
    with hanging("threads", slots={"head": 1}) as running:
        assert loud(look(running)) == [("trial.too-many-threads", ["head"])]


def test_ranks_that_share_a_cpu(machine):
    install_stuck(machine)
    line = f"mpirun -n 2 --oversubscribe --bind-to none taskset -c 0 {machine.program} serve 0"
    LiveJob(machine).start(line.split()).await_ranks(2)
    result = machine.check("--hung", "--stacks")
    assert (result.status, loud(result)) == (0, [("trial.ranks-share-cpus", ["head"])])


BACKGROUND_JOB = """import os, pty, time
shell, terminal = pty.fork()
if shell == 0:
    os.execvp("bash", ["bash", "-i"])
os.write(terminal, b"./run.sh &\\nsleep 2\\n\\n\\n")
time.sleep(600)
"""


def test_script_that_its_terminal_has_stopped(make_cluster):
    cluster = make_cluster(1, launcher="mpich")
    cluster.head.write(f"{HOME}/run.sh", "#!/bin/sh\nmpirun -n 1 sleep 1\necho done\n", 0o755)
    cluster.type(["python3", "-c", BACKGROUND_JOB])
    wait_until(lambda: re.search(r"^Z +mpirun", cluster.head.root("ps -eo stat,comm"), re.MULTILINE), "the launcher to end")
    found = assert_stuck(cluster.check("--hung"), "hung.stopped", [])
    assert found["message"] == "run.sh on head is stopped by a signal" and "< /dev/null" in found["fix"]


def test_srun_inside_the_step_that_holds_its_cpus(make_cluster):
    cluster = make_cluster(2)
    slurm.start_slurm(cluster)
    cluster["node1"].write("/usr/local/bin/clustercheck", cluster.head.path("/usr/local/bin/clustercheck").read_bytes(), 0o755)
    cluster.type(["srun", "-n1", "-c2", "sh", "-c", "srun hostname; true"])
    wait_until(lambda: "PENDING" in cluster.head.root("scontrol show step"), "the second step")
    result = cluster["node1"].run(["clustercheck", "--hung", "--format", "json"])
    assert "--overlap" in assert_stuck(result, "hung.step-waits", [])["fix"] and result.report["unseen"] == []


def test_only_running_job_is_taken_also_in_a_hidden_partition():
    def hide(cluster):
        cluster.head.root("scontrol update PartitionName=all Hidden=YES")

    with hanging("waitall", launcher="srun", scheduler="sbatch", slots=NODES, set_up=hide) as running:
        cluster = running.cluster
        result = cluster.check("--hung", "--stacks")
        assert_stuck(result, "hung.deadlock", [])
        assert "--job 1" in result.err
        cluster.type(["sbatch", "--wrap", "sleep 600"]).wait()
        wait_until(lambda: cluster.head.root("squeue -h -t R").count("\n") == 2, "the second job")
        assert_refused(cluster.run("--hung"), "--job 1", "--job 2")
