// Each rank holds a lock for seven seconds, to add one to a counter in a shared file.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

static int read_counter(int file) {
  int counter;
  return pread(file, &counter, sizeof counter, 0) == sizeof counter ? counter : 0;
}

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int file = open("counter", O_RDWR | O_CREAT, 0644);
  if (flock(file, LOCK_EX) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  const int counter = read_counter(file) + 1;
  sleep(7);
  if (pwrite(file, &counter, sizeof counter, 0) < 0) MPI_Abort(MPI_COMM_WORLD, 1);
  flock(file, LOCK_UN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("the counter is %d\n", read_counter(file));
  return MPI_Finalize();
}
