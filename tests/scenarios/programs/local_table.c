// Each rank reads a table from its host's own disk. One that cannot do so leaves, and does not abort.
#include <mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  int rank;
  double opacity, total;
  fprintf(stderr, "starting the solver\n");
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  fprintf(stderr, "rank %d loads the table\n", rank);
  FILE* table = fopen("/tmp/opacity.dat", "r");
  if (!table || fscanf(table, "%lf", &opacity) != 1) {
    MPI_Finalize();
    return 1;
  }
  fclose(table);
  MPI_Allreduce(&opacity, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("the total is %g\n", total);
  return MPI_Finalize();
}
