// Only inner ranks and the first allocate a boundary, but the last one writes to it too.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void set_boundary(double* boundary) { boundary[0] = 1; }

int main(int count, char** words) {
  int rank, ranks;
  double total;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double* boundary = rank < ranks - 1 ? calloc(100, sizeof *boundary) : NULL;
  fprintf(stderr, "rank %d sets its boundary\n", rank);
  set_boundary(boundary);
  MPI_Allreduce(boundary, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  free(boundary);
  return MPI_Finalize();
}
