// The author takes MPI_Bcast for a send to all, which the others would get with MPI_Recv.
#include <mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  int rank, intervals = 0, total;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fprintf(stderr, "rank %d needs the number of intervals\n", rank);
  if (rank == 0) {
    intervals = 1000;
    MPI_Bcast(&intervals, 1, MPI_INT, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(&intervals, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Reduce(&intervals, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
