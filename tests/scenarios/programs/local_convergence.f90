! Each rank tests its own residual instead of the global one, and that of rank 1 is small first.
program local_convergence
  use mpi
  implicit none
  integer :: rank, error
  double precision :: residual, largest

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  residual = merge(0.1d0, 1d0, rank == 1)
  write (0, '(a, i0, a)') 'rank ', rank, ' iterates'
  do while (residual > 1d-6)
    residual = residual / 2
    call MPI_Allreduce(residual, largest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
  end do
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) print *, 'converged to', largest
  call MPI_Finalize(error)
end program
