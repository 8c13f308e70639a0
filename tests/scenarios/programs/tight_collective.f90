! Nothing but one small MPI_Allreduce, for 20 seconds. It also carries the decision to stop.
program tight_collective
  use mpi
  implicit none
  integer :: rank, ranks, error, wrong, mine(2), sums(2)
  double precision :: deadline

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  deadline = MPI_Wtime() + 20
  wrong = 0
  do
    mine = [rank + 1, merge(1, 0, MPI_Wtime() > deadline)]
    call MPI_Allreduce(mine, sums, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (sums(1) /= ranks * (ranks + 1) / 2) wrong = wrong + 1
    if (sums(2) > 0) exit
  end do
  if (rank == 0) print '(i0, a)', wrong, ' sums were wrong'
  call MPI_Finalize(error)
end program
