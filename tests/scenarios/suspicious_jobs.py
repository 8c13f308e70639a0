"""Healthy jobs that look stuck for about 20 seconds, and then end by themselves with the right result."""
from dataclasses import dataclass

from cluster import HOME, images, shaping
from cluster.host import wait_until

from .small_jobs import PROGRAMS, SmallJob

ONE_HOST = {"head": 2}
THREE_RANKS = {"head": 1, "node1": 2}
TWO_NODES = {"node1": 1, "node2": 1}
# The number of steps depends on the clock, so the result is that the energy was conserved.
MELT = """lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_modify shift yes
pair_coeff 1 1 1.0 1.0
neigh_modify every 1 delay 0
fix 1 all nve
run 0
variable before equal $(etotal)
timer timeout 20 every 100
run 100000000
timer timeout off
run 0
if "$(abs(etotal - v_before)) < 0.05" then "print '$(atoms) atoms kept their energy'"
"""
SERVER = """import socket
import time

with socket.create_server(("", 5432)) as server:
    while True:
        with server.accept()[0] as client:
            if question := client.recv(100):
                time.sleep(20)
                client.sendall(b"%d\\n" % int(question) ** 2)
"""
STAGE_IN = """#!/bin/sh
if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then
  sleep 20
  echo 21 >input.txt
fi
exec "$@"
"""


@dataclass(kw_only=True)
class SuspiciousJob(SmallJob):
    reason: str  # why it looks stuck
    expected: str  # a line of its output


def limit_the_links(cluster):
    """The 100 MB of large_message.c then take 20 seconds."""
    shaping.shape_evenly(cluster, megabits=40)


def start_server(cluster):
    cluster.head.write("/opt/server.py", SERVER)
    cluster.head.start(["python3", "/opt/server.py"], user="root", cwd="/")
    wait_until(lambda: cluster.head.listens_on(5432), "the server to listen")


def start_server_and_copy_client(cluster):
    start_server(cluster)
    cluster.head.write(f"{HOME}/client.py", (PROGRAMS / "patient_waits.py").read_text())


def write_stage_in(cluster):
    cluster.head.write(f"{HOME}/stage-in", STAGE_IN, 0o755)


def write_melt(cluster):
    cluster.head.write(f"{HOME}/in.melt", MELT)


SUSPICIOUS_JOBS = {
    "serial_phase": SuspiciousJob(
        reason="Rank 0 computes alone and sends nothing, while the others stay in one MPI_Bcast.",
        source="serial_phase.f90", slots=THREE_RANKS,
        expected="3 ranks have pi as 3.1416"),
    "long_sleep": SuspiciousJob(
        reason="All ranks sleep in one call until their input is due, so nothing uses a processor.",
        source="long_sleep.c", mpi="mpich",
        expected="2 ranks slept until the time was due"),
    "slow_link": SuspiciousJob(
        reason="Each rank stays in one MPI_Send or MPI_Recv, and the socket's queue stays full.",
        source="large_message.c", set_up=limit_the_links,
        expected="25000000 numbers arrived intact"),
    "shared_memory_transfers": SuspiciousJob(
        reason="Both ranks are always in the same MPI_Sendrecv, and no socket carries a byte.",
        source="large_exchanges.c", slots=ONE_HOST,
        expected="0 exchanges went wrong"),
    "slow_reduction": SuspiciousJob(
        reason="All ranks are in one MPI_Reduce, in which the root runs the user's operation.",
        source="slow_reduction.c",
        expected="the best candidate is 97"),
    "tight_collective": SuspiciousJob(
        reason="Every look finds all ranks in the same MPI_Allreduce, over shared memory.",
        source="tight_collective.f90", mpi="mpich", slots=ONE_HOST,
        expected="0 sums were wrong"),
    "slow_reader": SuspiciousJob(
        reason="The reader of the output pauses, so the launcher and rank 0 block on full pipes.",
        source="much_output.c", mpi="mpich", slots=ONE_HOST,
        line="{launch} | (read -r heading; sleep 20; awk '$2 == NR { ++rows } END { print rows, \"rows in order\" }')",
        expected="500000 rows in order"),
    "slow_input": SuspiciousJob(
        reason="Rank 0 blocks on stdin for eight seconds at a time, and the other waits in MPI_Bcast.",
        source="read_stdin.f90",
        line="for number in 1 2 3; do sleep 8; echo $number; done | {launch}",
        expected="the sum is 12"),
    "slow_child": SuspiciousJob(
        reason="Rank 0 blocks on a pipe from a silent child process, and the other waits in a broadcast.",
        source="slow_child.py",
        expected="the ranks got [1229, 1229] primes"),
    "lock_in_turns": SuspiciousJob(
        reason="Ranks wait for a file lock whose holder sleeps, at times on another node.",
        source="lock_in_turns.c", launcher="srun", scheduler="salloc", slots={"node1": 2, "node2": 1},
        expected="the counter is 3"),
    "worker_thread": SuspiciousJob(
        reason="Rank 0's main thread sleeps in pthread_join while another works, and rank 1 waits in MPI_Bcast.",
        source="worker_thread.c", mpi="mpich", launcher="srun", scheduler="sbatch", slots={"node1": 2},
        expected="the longest chain starts at 6171"),
    "late_sender": SuspiciousJob(
        reason="Each main thread receives from the other as in a deadlock, until a timer's thread sends.",
        source="late_sender.py",
        expected="the reply is 42"),
    "slow_server": SuspiciousJob(
        reason="Rank 0 blocks on a silent connection to a server outside the job, and the other waits in a broadcast.",
        source="slow_server.py", slots=TWO_NODES, set_up=start_server,
        expected="the ranks got [144, 144]"),
    "early_finishers": SuspiciousJob(
        reason="Two ranks wait in MPI_Finalize while the last one still works on its share.",
        source="early_finishers.f90", launcher="srun", scheduler="sbatch", slots={"node1": 2, "node2": 1},
        expected="rank 2 found the root 1.7321"),
    "late_start": SuspiciousJob(
        reason="One rank is still a shell script that waits for its input, while the others are in MPI_Init.",
        source="sum_input.c", slots=THREE_RANKS, command="./stage-in {program}", set_up=write_stage_in,
        expected="the sum is 63"),
    "post_processing": SuspiciousJob(
        reason="Rank 1 has exited, and rank 0 goes on alone after MPI_Finalize.",
        source="post_processing.py", scheduler="sbatch", slots=TWO_NODES,
        expected="the archive holds the sum 19999900000"),
    "checkpoints": SuspiciousJob(
        reason="The ranks are nearly always in collective MPI-IO, on a file that does not grow.",
        source="checkpoints.c", mpi="mpich", slots=ONE_HOST,
        expected="0 checkpoints were damaged"),
    "fifo_with_a_late_writer": SuspiciousJob(
        reason="The rank waits to open a FIFO, which a command of the script opens later.",
        source="sum_input.c", launcher="srun", scheduler="sbatch", slots={"node1": 1},
        line="mkfifo input.txt; (sleep 20; echo 21 >input.txt) & {launch}",
        expected="the sum is 21"),
    "lammps": SuspiciousJob(
        reason="One long run prints nothing, and its ranks talk only through shared memory.",
        slots=ONE_HOST, command="lmp -in in.melt -log none", set_up=write_melt,
        expected="4000 atoms kept their energy"),
    "polling_in_a_container": SuspiciousJob(
        reason="Rank 0 polls with MPI_Test and rank 1 naps, each in a container beside an idle FUSE server.",
        source="polling.c", command=f"apptainer exec -B /opt/app {images.sif_of('openmpi4')} {{program}}",
        set_up=images.install_apptainer, needs=("apptainer",),
        expected="the instrument gave 20 readings"),
    "lock_held_during_a_download": SuspiciousJob(
        reason="One rank waits for a lock, and its holder for a server.",
        source="patient_waits.py", command="{program} lock", set_up=start_server,
        expected="the value is 144"),
    "fifo_after_a_download": SuspiciousJob(
        reason="Rank 0 waits at a FIFO that rank 1 opens once a server has answered.",
        source="patient_waits.py", command="{program} fifo", line="mkfifo fifo; {launch}", slots=ONE_HOST, set_up=start_server,
        expected="the value is 144"),
    "fifo_after_the_scripts_download": SuspiciousJob(
        reason="The rank waits at a FIFO that a command of the script opens once a server has answered.",
        source="sum_input.c", line="mkfifo input.txt; python3 client.py fetch & {launch}", slots={"head": 1},
        set_up=start_server_and_copy_client,
        expected="the sum is 144"),
    "event_of_a_signal_handler": SuspiciousJob(
        reason="Every thread waits on a futex with no time limit, until SIGALRM comes.",
        source="patient_waits.py", command="{program} alarm",
        expected="the value is 144"),
    "child_on_a_socket": SuspiciousJob(
        reason="Rank 1 has exited, and rank 0 reads a Unix socket, as it does when it waits for the launcher.",
        source="child_on_a_socket.c", mpi="mpich",
        expected="the result is 42"),
}
