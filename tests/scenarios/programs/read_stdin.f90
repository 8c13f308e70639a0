! Rank 0 passes each number from stdin on, and every rank adds it to its total.
program read_stdin
  use mpi
  implicit none
  integer, parameter :: no_more = -1
  integer :: rank, error, outcome, number, total

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  total = 0
  do
    if (rank == 0) then
      read (*, *, iostat=outcome) number
      if (outcome /= 0) number = no_more
    end if
    call MPI_Bcast(number, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
    if (number == no_more) exit
    total = total + number
  end do
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(a, i0)', 'the sum is ', total
  call MPI_Finalize(error)
end program
