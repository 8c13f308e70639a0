// The ranks draw tasks from a counter in rank 0's window. The first to find none left keeps the lock.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kTasks = 3 };

static int next_task(MPI_Win window) {
  const int one = 1;
  int task;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Fetch_and_op(&one, &task, MPI_INT, 0, 0, MPI_SUM, window);
  MPI_Win_flush(0, window);
  if (task >= kTasks) return -1;
  MPI_Win_unlock(0, window);
  return task;
}

int main(int count, char** words) {
  int rank, *counter;
  MPI_Win window;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, &window);
  *counter = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  // Rank 0 only serves the counter. Rank 2 has a mesh to prepare, so rank 1 takes all tasks.
  if (rank == 2) sleep(3);
  fprintf(stderr, "rank %d is prepared\n", rank);
  while (rank != 0 && next_task(window) >= 0) usleep(1000);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
