"""The ranks append to one log under a file lock, and the barrier is indented into the locked block."""
import fcntl
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.barrier()
# Rank 2 has the smallest share, and so gets the lock.
time.sleep(0 if world.rank == 2 else 2)
sys.stderr.write(f"rank {world.rank} logs its result\n")
with open("results.log", "a") as log:
    fcntl.lockf(log, fcntl.LOCK_EX)
    print(f"rank {world.rank} is done", file=log)
    world.barrier()
