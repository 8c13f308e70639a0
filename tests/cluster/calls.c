// Makes a barrier and two allreduces, and then the one further call that a macro names.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void make_further_call(char* program) {
#if defined(WINDOW)
  static int memory[16];
  MPI_Win window;
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_free(&window);
#elif defined(SHARED_WINDOW)
  enum { bytes = 16 << 20 };
  char* memory;
  MPI_Comm host;
  MPI_Win window;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, host, &memory, &window);
  memset(memory, 1, bytes);
  MPI_Win_free(&window);
#elif defined(SHARED_FILE)
  MPI_File file;
  if (MPI_File_open(MPI_COMM_WORLD, "result", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) != 0)
    MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_File_close(&file);
#elif defined(SPAWN)
  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  const int is_worker = others != MPI_COMM_NULL;
  if (!is_worker)
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  MPI_Comm_disconnect(&others);
  if (is_worker) exit(MPI_Finalize());
#endif
}

int main(int argc, char** argv) {
  enum { large = 1 << 18 };
  static int terms[large], sums[large];
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Allreduce(terms, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(terms, sums, large, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  make_further_call(argv[0]);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("all %d ranks exchanged data\n", size);
  fflush(stdout);
  usleep(200000);  // without it, MPICH 4.0 sometimes hangs in MPI_Finalize
  MPI_Finalize();
  return 0;
}
