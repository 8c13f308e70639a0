"""Rank 1 raises an exception, and then waits in MPI_Finalize for the others."""
import os
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
sys.stderr.write(f"rank {world.rank} is process {os.getpid()}\n")
world.allreduce(1 / (world.rank - 1))
