// A cache that is meant to be safe for threads, but whose early return keeps the mutex.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

enum { kEntries = 8 };
static double cache[kEntries];
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static double look_up(int key) {
  pthread_mutex_lock(&guard);
  if (key >= kEntries) return 0;
  const double value = cache[key];
  pthread_mutex_unlock(&guard);
  return value;
}

int main(int count, char** words) {
  int rank, provided;
  double sum = 0, total;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fprintf(stderr, "rank %d looks up its keys\n", rank);
  for (int key = 4 * rank; key < 4 * rank + 4; ++key) sum += look_up(key);
  MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
