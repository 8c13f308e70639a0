"""Rank 0 asks a server on the head, and gives the others the answer."""
import socket

from mpi4py import MPI


def ask(question):
    with socket.create_connection(("head", 5432)) as server:
        server.sendall(b"%d\n" % question)
        return int(server.makefile().readline())


world = MPI.COMM_WORLD
answers = world.gather(world.bcast(ask(12) if world.rank == 0 else None))
if world.rank == 0:
    print("the ranks got", answers)
