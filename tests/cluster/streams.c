// Until the file "stop" exists, rank 0 writes to a pipe, rank 1 sends to a socket, and rank 2 receives with
// MSG_WAITALL. Each spends nearly all its time inside one large call. The sum is that of the short counts.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { piece = 1 << 16, block = 1 << 24 };
static int rank, ends[2];
static char data[block];

static void* serve_other_end(void* unused) {
  static char buffer[piece];
  while ((rank == 2 ? write(ends[0], buffer, piece) : read(ends[0], buffer, piece)) > 0) {
  }
  return unused;
}

__attribute__((noinline)) long stream(void) {
  long short_counts = 0;
  while (access("stop", F_OK) != 0) {
    if (rank == 0) short_counts += write(ends[1], data, block) != block;
    if (rank == 1) short_counts += send(ends[1], data, block, 0) != block;
    if (rank == 2) short_counts += recv(ends[1], data, block, MSG_WAITALL) != block;
  }
  return short_counts;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if ((rank == 0 ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) != 0) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, serve_other_end, NULL);
  printf("rank %d is process %d\n", rank, getpid());
  fflush(stdout);
  long sum = 0, share = stream();
  MPI_Reduce(&share, &sum, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("the sum is %ld\n", sum);
  MPI_Finalize();
  return 0;
}
