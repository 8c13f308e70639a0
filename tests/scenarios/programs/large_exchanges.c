// Two ranks swap every other number of a 256 MB field, again and again for 20 seconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kNumbers = 32 << 20 };

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Datatype every_other;
  MPI_Type_vector(kNumbers, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  int* field = calloc(2 * kNumbers, sizeof(int));
  int* last_pair = field + 2 * kNumbers - 2;
  const int other = 1 - rank;
  const double deadline = MPI_Wtime() + 20;
  int wrong = 0;
  for (int round = 1, done = 0; !done; ++round) {
    last_pair[0] = round + rank;
    MPI_Sendrecv(field, 1, every_other, other, 0, field + 1, 1, every_other, other, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    wrong += last_pair[1] != round + other;
    done = MPI_Wtime() > deadline;
    MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%d exchanges went wrong\n", wrong);
  free(field);
  return MPI_Finalize();
}
