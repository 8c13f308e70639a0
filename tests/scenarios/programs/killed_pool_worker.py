"""Each rank maps over a pool of processes. A pool replaces a worker that dies, but never repeats its task."""
import multiprocessing
import os
import signal
import sys

from mpi4py import MPI


def analyse(frame):
    if frame == 9:
        # As the kernel does to a process that takes too much memory.
        os.kill(os.getpid(), signal.SIGKILL)
    return frame ** 2


world = MPI.COMM_WORLD
with multiprocessing.Pool(2) as pool:
    sys.stderr.write(f"rank {world.rank} analyses its frames\n")
    results = pool.map(analyse, range(4 * world.rank, 4 * world.rank + 4))
print(world.allreduce(sum(results)))
