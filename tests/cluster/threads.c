// An OpenMP program that leaves the number of its threads to the runtime, unless OWN_COUNT is defined.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init(&argc, &argv);
#ifdef OWN_COUNT
  omp_set_num_threads(1);
#endif
#pragma omp parallel reduction(+ : threads)
  threads += 1;
  printf("%d threads\n", threads);
  MPI_Finalize();
  return 0;
}
