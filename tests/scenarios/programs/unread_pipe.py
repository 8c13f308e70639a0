"""Each rank waits for a tool before it reads the tool's output, which for rank 1 is more than a pipe holds."""
import subprocess
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
rows = 200000 if world.rank == 1 else 100
tool = subprocess.Popen(["seq", str(rows)], stdout=subprocess.PIPE)
sys.stderr.write(f"rank {world.rank} runs the tool\n")
tool.wait()
counts = world.gather(len(tool.stdout.readlines()))
if world.rank == 0:
    print(counts)
