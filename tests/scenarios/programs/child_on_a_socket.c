// After MPI_Finalize, rank 0 waits on a Unix socket for a child that computes.
#include <mpi.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank, ends[2];
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Finalize();
  if (rank != 0) return 0;
  char result = 42;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (fork() == 0) {
    for (const time_t end = time(NULL) + 20; time(NULL) < end;) {
    }
    _exit(write(ends[1], &result, 1) != 1);
  }
  if (read(ends[0], &result, 1) == 1) printf("the result is %d\n", result);
  return 0;
}
