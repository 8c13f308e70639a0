// All ranks sleep until a time that rank 0 sets, as for an observation that is due then.
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  long due = time(NULL) + 20;
  MPI_Bcast(&due, 1, MPI_LONG, 0, MPI_COMM_WORLD);
  // A sleep that is cut short is not taken up again, and so shows in the result.
  int rested = sleep(due - time(NULL)) == 0;
  MPI_Allreduce(MPI_IN_PLACE, &rested, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks slept until the time was due\n", rested);
  return MPI_Finalize();
}
