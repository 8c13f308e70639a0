! Each rank has a case of its own, and that of the last takes 20 seconds.
program early_finishers
  use mpi
  implicit none
  integer :: rank, ranks, error, step
  double precision :: deadline, root

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  deadline = MPI_Wtime() + merge(20, 0, rank == ranks - 1)
  root = 1
  do
    do step = 1, 1000000
      root = (root + (rank + 1) / root) / 2
    end do
    if (MPI_Wtime() > deadline) exit
  end do
  print '(a, i0, a, f6.4)', 'rank ', rank, ' found the root ', root
  call MPI_Finalize(error)
end program
