"""Jobs that hang for ever through a mistake in a user's code or set-up, each with its true cause."""
from dataclasses import dataclass
from pathlib import Path

import cluster as cluster_package
from cluster import HOME
from cluster.host import wait_until

from .small_jobs import SmallJob

THREE_HOSTS = {"head": 1, "node1": 1, "node2": 1}
THREE_RANKS = {"head": 1, "node1": 2}
FOUR_RANKS = {"head": 2, "node1": 2}
THREE_ON_NODES = {"node1": 2, "node2": 1}
FOUR_ON_NODES = {"node1": 2, "node2": 2}
SILENT_FILES = Path(cluster_package.__file__).with_name("silent_files.py")
MOUNT_SCRATCH = """mkdir -p /scratch
exec 3<>/dev/fuse
mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other scratch /scratch
exec python3 /opt/silent_files.py
"""
# The monitor's step has no --overlap, so it keeps its CPUs to itself.
MONITOR_FIRST = ("srun -n2 sh -c 'touch monitoring; exec vmstat 60' >vmstat.log & "
                 "until [ -e monitoring ]; do sleep 0.1; done; echo launching the solver >&2; {launch}")


@dataclass(kw_only=True)
class HangingJob(SmallJob):
    cause: str
    culprit_ranks: set  # those that a correct diagnosis may name as at fault
    culprit_hosts: set
    ready: str  # its stderr has this once it is about to hang
    ready_count: int = 1


def copy_table(cluster):
    for host in cluster.hosts:
        host.write("/tmp/opacity.dat", "0.34\n")


def copy_table_but_to_node2(cluster):
    copy_table(cluster)
    cluster["node2"].path("/tmp/opacity.dat").unlink()


def change_shell_in_bashrc(cluster):
    """The usual way to get another shell where chsh is not allowed."""
    copy_table(cluster)
    cluster.head.write(f"{HOME}/.bashrc", "exec dash\n")


def leave_old_result(cluster):
    cluster.head.write(f"{HOME}/result.dat", "42\n")


def silence_scratch_on_node1(cluster):
    node = cluster["node1"]
    for host in cluster.hosts:
        host.write("/scratch/restart.dat", bytes(64))
    node.write("/opt/silent_files.py", SILENT_FILES.read_text())
    node.start(MOUNT_SCRATCH, user="root", cwd="/")
    wait_until(lambda: " /scratch fuse " in node.read("/proc/1/mounts"), "the mount")


HANGING_JOBS = {
    "ring_of_sends": HangingJob(
        cause="Every rank sends a block too large to buffer to its right neighbour before it receives.",
        source="ring_of_sends.c", mpi="mpich", launcher="srun", scheduler="salloc", slots=FOUR_ON_NODES,
        culprit_ranks={0, 1, 2, 3}, culprit_hosts={"node1", "node2"},
        ready="passes its block on", ready_count=4),
    "table_missing_on_a_node": HangingJob(
        cause="The table was not copied to node2, so rank 2 finalizes and exits, and srun leaves the others in MPI_Allreduce.",
        source="local_table.c", launcher="srun", scheduler="sbatch", slots=THREE_ON_NODES, set_up=copy_table_but_to_node2,
        culprit_ranks={2}, culprit_hosts={"node2"},
        ready="loads the table", ready_count=3),
    "mutex_left_locked": HangingJob(
        cause="Rank 2 waits for a mutex that it kept at an early return, while the others are in MPI_Allreduce.",
        source="mutex_left_locked.c", mpi="mpich", slots=THREE_RANKS,
        culprit_ranks={2}, culprit_hosts={"node1"},
        ready="looks up its keys", ready_count=3),
    "window_left_locked": HangingJob(
        cause="Rank 1 enters MPI_Barrier with the exclusive lock on rank 0's window, for which rank 2 waits.",
        source="window_left_locked.c", mpi="mpich", slots=THREE_HOSTS,
        culprit_ranks={1, 2}, culprit_hosts={"node1", "node2"},
        ready="is prepared", ready_count=3),
    "frozen_after_a_crash": HangingJob(
        cause="Rank 3 writes through a null pointer, and a leftover UCX_HANDLE_ERRORS=freeze keeps it from dying.",
        source="null_boundary.c", mpi="mpich", slots=FOUR_RANKS, line="export UCX_HANDLE_ERRORS=freeze; {launch}",
        culprit_ranks={3}, culprit_hosts={"node1"},
        ready="sets its boundary", ready_count=4),
    "broadcast_as_send": HangingJob(
        cause="Rank 0 broadcasts and goes on to MPI_Reduce, while the others expect the value in MPI_Recv.",
        source="broadcast_as_send.c", slots=THREE_RANKS,
        culprit_ranks={0, 1, 2}, culprit_hosts={"head", "node1"},
        ready="needs the number of intervals", ready_count=3),
    "step_behind_a_monitor": HangingJob(
        cause="An endless monitoring step holds the allocation's CPUs, so srun never gets to start the ranks.",
        source="local_table.c", launcher="srun", scheduler="sbatch", slots={"node1": 1, "node2": 1},
        line=MONITOR_FIRST, set_up=copy_table,
        culprit_ranks={0, 1}, culprit_hosts={"node1", "node2"},
        ready="launching the solver"),
    "another_shell_in_bashrc": HangingJob(
        cause="On node1, .bashrc replaces ssh's shell with one that waits for input, so rank 2 is never started.",
        source="local_table.c", mpi="mpich", slots={"head": 2, "node1": 1}, set_up=change_shell_in_bashrc,
        culprit_ranks={2}, culprit_hosts={"node1"},
        ready="starting the solver", ready_count=2),
    "local_convergence": HangingJob(
        cause="Rank 1 leaves the loop on its own residual and enters MPI_Barrier, while the others are in MPI_Allreduce.",
        source="local_convergence.f90", slots=FOUR_RANKS,
        culprit_ranks={1}, culprit_hosts={"head"},
        ready="iterates", ready_count=4),
    "periodic_tag": HangingJob(
        cause="Rank 3 sends its halo with the wrong tag, so rank 0 stays in MPI_Waitall and the others in MPI_Allreduce.",
        source="periodic_tag.f90", mpi="mpich", launcher="srun", scheduler="sbatch", slots=FOUR_ON_NODES,
        culprit_ranks={0, 3}, culprit_hosts={"node1", "node2"},
        ready="exchanges halos", ready_count=4),
    "empty_share": HangingJob(
        cause="Rank 2 has no particles and skips MPI_File_write_at_all, in which the others wait for it.",
        source="empty_share.f90", mpi="mpich", slots={"head": 3},
        culprit_ranks={2}, culprit_hosts={"head"},
        ready="saves its particles", ready_count=3),
    "recursive_print": HangingJob(
        cause="Rank 1 prints from a function in a print statement, and waits for gfortran's lock that it holds itself.",
        source="recursive_print.f90", launcher="srun", scheduler="salloc", slots=THREE_ON_NODES,
        culprit_ranks={1}, culprit_hosts={"node1"},
        ready="reports its pressure", ready_count=3),
    "overwrite_question": HangingJob(
        cause="Rank 0 waits on stdin for the answer to a question that went to the log, and the other is in MPI_Bcast.",
        source="overwrite_question.f90", set_up=leave_old_result,
        line="sleep infinity | {launch}",  # like a terminal at which nobody types
        culprit_ranks={0}, culprit_hosts={"head"},
        ready="prepares the output", ready_count=2),
    "silent_scratch": HangingJob(
        cause="The scratch file system delivers no data on node1, so rank 1 stays in a read and the others in MPI_Allreduce.",
        source="read_restart.f90", slots=THREE_HOSTS, set_up=silence_scratch_on_node1,
        culprit_ranks={1}, culprit_hosts={"node1"},
        ready="reads the restart file", ready_count=3),
    "spare_worker": HangingJob(
        cause="Rank 0 finishes without dismissing rank 3, which never got a task and still waits to receive one.",
        source="spare_worker.py", slots=FOUR_RANKS,
        culprit_ranks={0, 3}, culprit_hosts={"head", "node1"},
        ready="joins the farm", ready_count=4),
    "unread_pipe": HangingJob(
        cause="Rank 1 waits for a child that is blocked on a full pipe, which the rank would read only afterwards.",
        source="unread_pipe.py", launcher="srun", scheduler="sbatch", slots=THREE_ON_NODES,
        culprit_ranks={1}, culprit_hosts={"node1"},
        ready="runs the tool", ready_count=3),
    "killed_pool_worker": HangingJob(
        cause="A worker of rank 2's pool was killed, so Pool.map never returns, and the others are in an allreduce.",
        source="killed_pool_worker.py", slots=THREE_HOSTS,
        culprit_ranks={2}, culprit_hosts={"node2"},
        ready="analyses its frames", ready_count=3),
    "barrier_under_lock": HangingJob(
        cause="Rank 2 enters a barrier while it holds the file lock for which the others wait.",
        source="barrier_under_lock.py", launcher="srun", scheduler="salloc", slots=THREE_ON_NODES,
        culprit_ranks={0, 1, 2}, culprit_hosts={"node1", "node2"},
        ready="logs its result", ready_count=3),
    "lingering_thread": HangingJob(
        cause="Rank 0's interpreter waits at exit for a thread that never ends, while the others are in MPI_Finalize.",
        source="lingering_thread.py", scheduler="sbatch", slots=THREE_ON_NODES,
        culprit_ranks={0}, culprit_hosts={"node1"},
        ready="has finished", ready_count=3),
    "hidden_collective": HangingJob(
        cause="Only rank 0 calls a method that hides an allreduce, while the others wait for its next broadcast.",
        source="hidden_collective.py", slots=THREE_RANKS,
        culprit_ranks={0}, culprit_hosts={"head"},
        ready="has its vector", ready_count=3),
}
