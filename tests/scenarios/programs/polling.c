// Rank 1 takes a reading each second and reports after 20. Rank 0 polls for the report.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int readings = 0;
  if (rank == 0) {
    MPI_Request report;
    MPI_Irecv(&readings, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &report);
    for (int arrived = 0; !arrived;) MPI_Test(&report, &arrived, MPI_STATUS_IGNORE);
    printf("the instrument gave %d readings\n", readings);
  } else {
    for (; readings < 20; ++readings) sleep(1);
    MPI_Send(&readings, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
