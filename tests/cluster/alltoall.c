// Every rank exchanges a small and a large message with every other.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank, size;
#ifdef STACK_BYTES
  volatile char large_array[STACK_BYTES];
  for (int at = 0; at < STACK_BYTES; at += 4096) large_array[at] = 1;
#endif
#ifdef NEEDED_VARIABLE
  if (getenv(NEEDED_VARIABLE) == NULL) return 1;
#endif
  MPI_Init(&argc, &argv);
  // Slurm's PMIx plugin lets ranks out of MPI_Init one by one, and an early message crashes Open MPI.
  if (getenv("SLURM_PMIX_MAPPING_SERV") != NULL) usleep(500000);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int large = size > 16 ? 1 << 14 : 1 << 20;
  char* sent = calloc(2, large);
  for (int round = 0; round < 4; ++round) {
    const int bytes = round < 3 ? 8 : large;
    // Large jobs make one round, which is enough to open every connection.
    for (int step = 1; step < size && (size <= 16 || round == 3); ++step)
      MPI_Sendrecv(sent, bytes, MPI_CHAR, (rank + step) % size, 0, sent + large, bytes, MPI_CHAR,
                   (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("all %d ranks exchanged data\n", size);
  fflush(stdout);
  usleep(200000);  // without it, MPICH 4.0 sometimes hangs in MPI_Finalize
  MPI_Finalize();
  return 0;
}
