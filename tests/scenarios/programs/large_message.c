// Rank 0 sends 100 MB to rank 1, as one message.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kNumbers = 25000000 };

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int* numbers = calloc(kNumbers, sizeof(int));
  if (rank == 0) {
    for (int index = 0; index < kNumbers; ++index) numbers[index] = index;
    MPI_Send(numbers, kNumbers, MPI_INT, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(numbers, kNumbers, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int intact = 0;
    for (int index = 0; index < kNumbers; ++index) intact += numbers[index] == index;
    printf("%d numbers arrived intact\n", intact);
  }
  free(numbers);
  return MPI_Finalize();
}
