// A second thread of rank 0 searches for 20 seconds. Only the main threads call MPI.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static int chain_length(long number) {
  int length = 1;
  for (; number != 1; ++length) number = number % 2 ? 3 * number + 1 : number / 2;
  return length;
}

static void* search(void* result) {
  int* best = result;
  const time_t deadline = time(NULL) + 20;
  while (time(NULL) < deadline)
    for (int start = 1; start < 10000; ++start)
      if (chain_length(start) > chain_length(*best)) *best = start;
  return NULL;
}

int main(int count, char** words) {
  int rank, level, best = 1;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    pthread_t worker;
    pthread_create(&worker, NULL, search, &best);
    pthread_join(worker, NULL);
  }
  MPI_Bcast(&best, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 1) printf("the longest chain starts at %d\n", best);
  return MPI_Finalize();
}
