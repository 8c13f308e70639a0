// Every rank reads the number in input.txt, so the job fails if it starts before that is written.
#include <mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  int number;
  FILE* input = fopen("input.txt", "r");
  if (!input || fscanf(input, "%d", &number) != 1) MPI_Abort(MPI_COMM_WORLD, 1);
  fclose(input);
  MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("the sum is %d\n", number);
  return MPI_Finalize();
}
