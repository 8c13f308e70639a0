// A reduction whose operation takes 20 seconds to compare two candidates.
#include <mpi.h>
#include <stdio.h>

static void keep_better(void* offered, void* kept, int* length, MPI_Datatype* type) {
  const double deadline = MPI_Wtime() + 20;
  while (MPI_Wtime() < deadline)
    for (volatile int step = 0; step < 10000000; ++step) {
    }
  if (*(int*)offered > *(int*)kept) *(int*)kept = *(int*)offered;
}

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op better;
  MPI_Op_create(keep_better, 1, &better);
  int candidate = rank == 1 ? 97 : 12, best = 0;
  MPI_Reduce(&candidate, &best, 1, MPI_INT, better, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("the best candidate is %d\n", best);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
