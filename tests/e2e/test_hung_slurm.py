"""--hung --job, from a login node that has no ssh to the nodes."""
import re

import pytest

from cluster import HOME, hardware, slurm
from cluster.host import wait_until
from cluster.live_jobs import LiveJob, install_stuck
from support import assert_refused, finding, loud

pytestmark = pytest.mark.spinning
FIFO = "/var/tmp/results.fifo"
LAUNCHES = ["srun --mpi=pmix", "mpirun"]


@pytest.fixture
def cluster(make_cluster):
    cluster = install_stuck(make_cluster())
    slurm.start_slurm(cluster)
    for node in cluster.nodes:
        node.root(["mkfifo", "-m", "666", FIFO])
    return cluster


def submit(cluster, script, *options):
    cluster.head.write(f"{HOME}/job.sh", f"#!/bin/sh\n{script}\n")
    assert cluster.type(["sbatch", "-N3", "--output=job.log", *options, "job.sh"]).wait().status == 0
    return LiveJob(cluster)


def look(cluster, *options):
    return cluster.check("--hung", "--job", "1", *options)


@pytest.mark.parametrize("launch", LAUNCHES)
def test_rank_on_a_fifo_and_then_a_stopped_one(cluster, launch):
    job = submit(cluster, f"{launch} {cluster.program} open 1 {FIFO}").await_ranks(3)
    result = look(cluster, "--no-cache")
    assert (result.status, loud(result), result.report["unseen"]) == (1, [("hung.fifo", ["node2"])], [])
    assert (result.report["job"]["slurm_job"], result.report["job"]["ranks"]) == ("1", 3)
    assert [file for node in cluster.nodes for file in node.path("/tmp").glob(".clustercheck*")] == []
    cluster["node3"].kill([job.process_of(2)], "STOP")
    cluster["node2"].run(["cat", FIFO])
    assert loud(look(cluster)) == [("hung.stopped", ["node3"])]
    cluster["node3"].kill([job.process_of(2)], "CONT")
    assert job.finish() == 3


@pytest.mark.parametrize("launch", LAUNCHES)
def test_rank_in_the_wrong_call(cluster, launch):
    submit(cluster, f"{launch} {cluster.program} receive 2").await_ranks(3)
    result = look(cluster, "--stacks", "--save", "run.json")
    assert loud(result) == [("hung.deadlock", ["node3"])] and "MPI_Recv" in finding(result, "hung.deadlock")["message"]
    assert cluster.check("--from", "run.json").report["job"] == result.report["job"]


def test_rank_on_a_stalled_mount(cluster):
    """The mount is named among the arguments, so the check paths meets it too."""
    hardware.hang_mount(cluster["node2"], "/scratch")
    submit(cluster, f"{LAUNCHES[0]} {cluster.program} open 1 /scratch/out").await_ranks(3)
    result = look(cluster)
    assert result.status == 1 and [hosts for _, hosts in loud(result)] == [["node2"]]
    assert "rank 1 on node2 waits for the file system that holds /scratch/out" in str(result.report["findings"])


def test_healthy_job_beside_a_stuck_one(cluster):
    job = submit(cluster, f"{LAUNCHES[0]} {cluster.program} compute 0").await_ranks(3)
    LiveJob(cluster, "other.log").start([*LAUNCHES[0].split(), "-N2", cluster.program, "open", "1", FIFO]).await_ranks(2)
    healthy = look(cluster, "--stacks")
    assert (healthy.status, loud(healthy), healthy.report["job"]["ranks"]) == (0, [], 3)
    for choice in ([], ["--job", "2"]):
        assert [code for code, _ in loud(cluster.check("--hung", *choice))] == ["hung.fifo"]
    assert_refused(look(cluster, "--save", "job.log"), "would be overwritten")
    assert job.finish() == 3


def test_script_that_is_stuck_before_its_launch(cluster):
    submit(cluster, f"echo begun; cat {FIFO}; srun hostname").await_output("begun")
    assert finding(look(cluster), "hung.fifo")["message"].startswith(f"cat on node1 waits to open {FIFO}")


def test_of_several_steps_the_stuck_one_is_shown(cluster):
    steps = [f"srun --overlap -N1 -w {rest}" for rest in ("node1 sleep 600", f"node2 cat {FIFO}", "node3 sleep 700")]
    submit(cluster, " & ".join(steps))
    wait_until(lambda: len(cluster.head.root("squeue -hs").splitlines()) == 4, "the steps")
    assert loud(look(cluster)) == [("hung.fifo", ["node2"])]
    others = re.search(r"2 other launchers, quiet: --pid (\d+), (\d+)", cluster.run("--job", "1").out).groups()
    assert sorted(look(cluster, "--pid", pid).report["job"]["hosts_with_ranks"] for pid in others) == [["node1"], ["node3"]]


def test_job_that_is_not_running(cluster):
    submit(cluster, "true", "--hold")
    assert_refused(look(cluster), "PENDING", "JobHeldUser")
    assert_refused(cluster.run("--hung", "--job", "77"), "Invalid job id")
