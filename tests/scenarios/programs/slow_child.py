"""Rank 0 has another program do 20 seconds of work, and reads its answer from a pipe."""
import subprocess

from mpi4py import MPI

TOOL = """
end=$(($(date +%s) + 20))
while [ "$(date +%s)" -lt $end ]; do
  primes=$(seq 2 10000 | factor | awk 'NF == 2' | wc -l)
done
echo "$primes"
"""

world = MPI.COMM_WORLD
primes = int(subprocess.check_output(["sh", "-c", TOOL])) if world.rank == 0 else None
answers = world.gather(world.bcast(primes))
if world.rank == 0:
    print(f"the ranks got {answers} primes")
