"""What other distributions and builds do differently, imitated on this machine's files."""
import pytest

from cluster import launchers, slurm
from cluster.live_jobs import install_stuck, start_stuck
from real_launches import APP, assert_runs, check, with_program
from support import finding, loud

FIFO = "/var/tmp/results.fifo"


def move_tools(cluster, folder):
    for host in cluster.hosts:
        host.root(f"mkdir -p {folder}; for name in env nice timeout; do cp /usr/bin/$name {folder}; "
                  f"ln -sf {folder}/$name /usr/bin/$name; done")


def test_coreutils_in_the_folder_that_ubuntu_has_them_in(make_cluster):
    cluster = with_program(make_cluster(2))
    line = f"env A=1 timeout 100 nice mpirun --mca pml ob1 --mca btl tcp,self --hostfile hosts -n 2 {APP}"
    move_tools(cluster, "/usr/lib/cargo/bin/coreutils")
    assert assert_runs(cluster, line, 2).report["unseen"] == []
    move_tools(cluster, "/opt/tools")
    assert "The wrapper env was not tried" in check(cluster, line).report["unseen"][0]


@pytest.mark.parametrize("transport", ["ssh", "srun"])
def test_probe_that_lacks_a_library(make_cluster, transport):
    cluster = make_cluster(2)
    cluster["node1"].write("/opt/probe", launchers.compile_c("int main() {}", "cc", "-Wl,--no-as-needed", "-lhwloc"), 0o755)
    if transport == "srun":
        slurm.start_slurm(cluster)
        slurm.allocate(cluster)
    cluster["node1"].root("sed -i s/libhwloc.so.15/libhwloc.so.99/ /opt/probe")
    found = finding(cluster.check("-w", "node1", "--transport", transport, "--probe", "/opt/probe"), "probe.cannot-run")
    assert "a folder that the hosts share" in found["fix"] and "libhwloc.so.99" in str(found["details"])


def stuck_rank(make_cluster, mode, wchan):
    """Rank 1 waits at a FIFO, and its kernel says `wchan` of that."""
    cluster = install_stuck(make_cluster(2))
    node = cluster["node1"]
    node.root(["mkfifo", "-m", "666", FIFO])
    job = start_stuck(cluster, mode, "1", FIFO)
    node.write("/run/wchan", wchan)
    node.root(["mount", "--bind", "/run/wchan", f"/proc/{job.process_of(1)}/wchan"])
    return cluster.check("--hung")


@pytest.mark.spinning
def test_kernel_that_awaits_a_fifo_in_pipe_wait(make_cluster):
    result = stuck_rank(make_cluster, "open", "pipe_wait")
    assert (loud(result), result.report["unseen"]) == ([("hung.fifo", ["node1"])], [])


@pytest.mark.spinning
def test_reading_a_pipe_is_not_opening_it(make_cluster):
    result = stuck_rank(make_cluster, "read", "pipe_wait")
    assert loud(result) == [] and any(FIFO in group["text"] for group in result.report["job"]["groups"])


@pytest.mark.spinning
def test_kernel_that_shows_no_waits(make_cluster):
    result = stuck_rank(make_cluster, "open", "0")
    assert loud(result) == [] and "The kernel of node1 does not show where a process sleeps" in result.report["unseen"][0]
