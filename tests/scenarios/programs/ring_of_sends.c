// Passes a block round a ring. That worked for small blocks, which MPI buffers.
#include <mpi.h>
#include <stdio.h>

enum { kCells = 500000 };
static double mine[kCells], theirs[kCells];

int main(int count, char** words) {
  int rank, ranks;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int right = (rank + 1) % ranks;
  const int left = (rank + ranks - 1) % ranks;
  fprintf(stderr, "rank %d passes its block on\n", rank);
  MPI_Send(mine, kCells, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
  MPI_Recv(theirs, kCells, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
