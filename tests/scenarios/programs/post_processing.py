"""After MPI_Finalize, rank 0 packs the results for 20 seconds."""
import json
import lzma
import time

from mpi4py import MPI

SHARE = 100000

rank = MPI.COMM_WORLD.rank
shares = MPI.COMM_WORLD.gather(list(range(rank * SHARE, (rank + 1) * SHARE)))
MPI.Finalize()
if rank == 0:
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        archive = lzma.compress(json.dumps(shares).encode())
    print("the archive holds the sum", sum(map(sum, json.loads(lzma.decompress(archive)))))
