"""Rank 0 prints the norm of a distributed vector, and the author does not know that this is collective."""
import math
import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD


class Vector:
    def __init__(self, values):
        self.values = values

    def norm(self):
        squares = array("d", [sum(value ** 2 for value in self.values)])
        world.Allreduce(MPI.IN_PLACE, squares)
        return math.sqrt(squares[0])


vector = Vector([world.rank] * 10)
sys.stderr.write(f"rank {world.rank} has its vector\n")
if world.rank == 0:
    print(f"the norm is {vector.norm()}")
steps = world.bcast(100 if world.rank == 0 else None)
