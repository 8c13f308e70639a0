// For 20 seconds, two ranks write one checkpoint over the last, and each reads the other's half back.
#include <mpi.h>
#include <stdio.h>

enum { kNumbers = 8 << 20 };
static int state[kNumbers], copy[kNumbers];

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "checkpoint", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  const int other = 1 - rank;
  const double deadline = MPI_Wtime() + 20;
  int damaged = 0;
  for (int round = 1, done = 0; !done; ++round) {
    state[kNumbers - 1] = round + rank;
    MPI_File_write_at_all(file, rank * sizeof state, state, kNumbers, MPI_INT, MPI_STATUS_IGNORE);
    // The standard asks for these three calls between one rank's write and another's read.
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, other * sizeof state, copy, kNumbers, MPI_INT, MPI_STATUS_IGNORE);
    damaged += copy[kNumbers - 1] != round + other;
    done = MPI_Wtime() > deadline;
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  }
  MPI_File_close(&file);
  if (rank == 0) printf("%d checkpoints were damaged\n", damaged);
  return MPI_Finalize();
}
