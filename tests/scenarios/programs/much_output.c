// Rank 0 prints a table that is far larger than the pipes on its way.
#include <mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    puts("the table");
    for (long row = 1; row <= 500000; ++row) printf("row %ld has the square %ld\n", row, row * row);
    fflush(stdout);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
