"""--hung only looks: healthy jobs get no warning, and end with the right result."""
import os
import re

import pytest

from cluster import HOME, launchers
from cluster.host import wait_until
from cluster.live_jobs import LiveJob, install_stuck, start_stuck
from support import assert_refused, loud

pytestmark = pytest.mark.spinning
LOOKS = 20
# Repeats one simulation until next.in says otherwise. Only rank 0 reads that file, so the ranks cannot disagree.
MELT = """label again
clear
lattice fcc 0.8442
region box block 0 8 0 8 0 8
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 200
print "energy $(pe:%.14f)"
include next.in
if "${more} == 1" then "jump SELF again"
"""


def look_often(cluster, looks=LOOKS):
    """Returns the states in which the job was seen."""
    results = [cluster.check("--hung", "--stacks") for _ in range(looks)]
    for result in results:
        assert (result.status, loud(result), result.report["unseen"]) == (0, [], []), result.report
    return {result.report["job"]["state"] for result in results}


@pytest.mark.parametrize("slots", [{"head": 2}, {"head": 1, "node1": 1}], ids=["one host", "several"])
def test_lammps(make_cluster, slots):
    cluster = make_cluster(len(slots))
    cluster.list_hosts(slots, slots)
    cluster.head.write(f"{HOME}/in.melt", MELT)
    cluster.head.write(f"{HOME}/next.in", "variable more equal 1\n")
    job = LiveJob(cluster).start("mpirun --oversubscribe -n 2 --hostfile hosts lmp -in in.melt -log none".split())
    job.await_output(r"energy \S+\n")
    assert "advancing" in look_often(cluster)
    cluster.head.write(f"{HOME}/last.in", "variable more equal 0\n")
    os.rename(cluster.head.path(f"{HOME}/last.in"), cluster.head.path(f"{HOME}/next.in"))
    assert job.running.wait().status == 0
    energies = re.findall(r"^energy (\S+)", job.output, re.MULTILINE)
    assert len(energies) > 2 and len(set(energies)) == 1


def test_one_rank_computes_while_the_others_wait(make_cluster):
    cluster = install_stuck(make_cluster(3))
    job = start_stuck(cluster, "compute", "1")
    assert look_often(cluster) == {"quiet"}
    assert job.finish() == 3


def test_ranks_that_make_the_same_calls_again_and_again(make_cluster):
    """Through shared memory, so that only the stacks show the progress."""
    cluster = install_stuck(make_cluster(1))
    cluster.list_hosts(["head"], {"head": 3})
    cluster.launch_options = ["--bind-to", "none"]
    job = start_stuck(cluster, "serve", "0")
    assert look_often(cluster, 3) == {"advancing"}
    assert job.finish() == 3


@pytest.mark.parametrize("mode", ["turns", "thread"])
def test_waits_that_end_by_themselves(make_cluster, mode):
    cluster = install_stuck(make_cluster(1))
    cluster.list_hosts(["head"], {"head": 2})
    job = start_stuck(cluster, mode, "0", "hosts")
    assert look_often(cluster, 1) == {"quiet"}
    assert job.finish() == 1


def test_call_that_a_stop_would_break_goes_on(make_cluster):
    cluster = install_stuck(make_cluster(2))
    job = start_stuck(cluster, "events", "1")
    groups = cluster.check("--hung", "--stacks").report["job"]["groups"]
    assert [group["function"] for group in groups] == ["end_step", "await_events"]
    assert job.finish() == 1


def test_no_call_is_cut_short(machine):
    """Each look takes four samples of each of the three ranks. Their six busy threads may outnumber the CPUs."""
    machine.list_hosts(["head"], {"head": 3})
    machine.launch_options = ["--bind-to", "none"]
    job = start_stuck(install_stuck(machine, "streams.c"))
    for _ in range(50 if os.environ.get("CLUSTERCHECK_SOAK") else 17):
        result = machine.check("--hung", "--stacks", "--only", "hung", "--ignore", "trial.too-many-threads")
        assert (result.status, loud(result)) == (0, [])
    assert job.finish() == 0


# Runs a command in which one system call is refused.
CALL_FILTER = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char** words) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, CALL, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
  return execvp(words[1], words + 1);
}
"""


def look_without(cluster, call):
    cluster.head.write("/usr/local/bin/filtered", launchers.compile_c(CALL_FILTER, "cc", f"-DCALL=SYS_{call}"), 0o755)
    return cluster.type(["filtered", "clustercheck", "--hung", "--stacks", "--format", "json"]).wait()


def test_stacks_need_no_stop(make_cluster):
    cluster = install_stuck(make_cluster(2))
    start_stuck(cluster, "receive", "1")
    assert [code for code, _ in loud(look_without(cluster, "ptrace"))] == ["hung.deadlock"]


def test_rank_that_cannot_be_sampled_is_left_alone_and_the_rest_is_given(make_cluster):
    cluster = install_stuck(make_cluster(2))
    start_stuck(cluster, "receive", "1")
    result = look_without(cluster, "perf_event_open")
    assert (result.status, loud(result)) == (0, [])
    assert result.report["unseen"][0].startswith("There is no stack of rank 0 on head: it is running, and perf_event_open is")
    assert [group["text"] for group in result.report["job"]["groups"]] == [
        "rank 0 on head is running and sends nothing", "rank 1 on node1 is in MPI_Recv, called from receive_halo"]


def test_secrets_and_files_of_the_job(make_cluster):
    cluster = install_stuck(make_cluster(2))
    cluster.env["API_TOKEN"] = "hunter2-hunter2"
    cluster.launch_options = ["-x", "PASSWORD=hunter3-hunter3", "-x", "API_TOKEN"]
    cluster.command = ["sh", "-c", f'echo "error: $API_TOKEN and $PASSWORD were refused" >&2; exec {cluster.program} compute 0']
    job = LiveJob(cluster).start(launchers.launch_line(cluster)).await_ranks(2)
    del cluster.env["API_TOKEN"]
    result = cluster.check("--hung", "--save", "run.json")
    assert result.report["job"]["output_file"] == job.log and "error: HIDDEN and" in result.report["job"]["output_lines"][0]
    assert "hunter" not in cluster.head.read(f"{HOME}/run.json")
    for name in ("job.log", "hosts"):
        assert_refused(cluster.run("--hung", "--write-hostfile", f"mpi/{name}", cwd="/home"), "would be overwritten")


def test_pipe_of_the_launcher_is_not_read(make_cluster):
    cluster = install_stuck(make_cluster(1))
    line = f"mpirun -n 1 sh -c 'echo error: this stays >&2; exec {cluster.program} compute 0'"
    cluster.type(["sh", "-c", f"{line} 2>&1 >job.log | (until [ -e stop ]; do sleep 0.1; done; cat >errors)"])
    job = LiveJob(cluster).await_ranks(1)
    assert cluster.check("--hung").report["job"]["output_file"] is None
    assert job.finish() == 0
    wait_until(lambda: cluster.head.run("cat errors").out == "error: this stays\n", "the pipe's content")
