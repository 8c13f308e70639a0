"""Rank 0 writes results in a thread that is no daemon, and that is never told to end."""
import queue
import sys
import threading

from mpi4py import MPI


def write_results(results):
    with open("results.txt", "w") as file:
        while (result := results.get()) is not None:
            print(result, file=file, flush=True)


world = MPI.COMM_WORLD
results = queue.Queue()
if world.rank == 0:
    threading.Thread(target=write_results, args=[results]).start()
for step in range(5):
    results.put(world.reduce(step * world.rank))
sys.stderr.write(f"rank {world.rank} has finished\n")
