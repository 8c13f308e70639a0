! Rank 1 waits for a halo that nobody sends.
module halo_mod
  use mpi
  implicit none
contains
  subroutine exchange()
    integer :: halo, error
    call MPI_Recv(halo, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end subroutine
end module

program solver
  use halo_mod
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (0, '(a, i0, a, i0)') 'rank ', rank, ' is process ', getpid()
  flush (0)
  if (rank == 1) call exchange()
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
