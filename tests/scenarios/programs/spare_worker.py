"""A task farm that dismisses a worker only in answer to a result, and has fewer tasks than workers."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD


def hand_out(tasks):
    busy = 0
    for worker in range(1, world.size):
        if tasks:
            world.send(tasks.pop(), dest=worker)
            busy += 1
    while busy:
        status = MPI.Status()
        print(world.recv(status=status))
        task = tasks.pop() if tasks else None
        world.send(task, dest=status.source)
        busy -= task is None


def work():
    while (task := world.recv(source=0)) is not None:
        world.send(task ** 2, dest=0)


sys.stderr.write(f"rank {world.rank} joins the farm\n")
if world.rank == 0:
    hand_out([11, 12])
else:
    work()
