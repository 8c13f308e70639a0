! A periodic halo exchange, in which the last rank wraps round with another tag than rank 0 expects.
program periodic_tag
  use mpi
  implicit none
  integer, parameter :: rightwards = 1, leftwards = 2
  integer :: rank, ranks, error, left, step, requests(2)
  double precision :: edge(16), halo(16), time_step, smallest

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  left = modulo(rank - 1, ranks)
  edge = rank
  write (0, '(a, i0, a)') 'rank ', rank, ' exchanges halos'
  do step = 1, 10
    call MPI_Irecv(halo, 16, MPI_DOUBLE_PRECISION, left, rightwards, MPI_COMM_WORLD, requests(1), error)
    if (rank < ranks - 1) then
      call MPI_Isend(edge, 16, MPI_DOUBLE_PRECISION, rank + 1, rightwards, MPI_COMM_WORLD, requests(2), error)
    else
      call MPI_Isend(edge, 16, MPI_DOUBLE_PRECISION, 0, leftwards, MPI_COMM_WORLD, requests(2), error)
    end if
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    time_step = 1 / (1 + maxval(halo))
    call MPI_Allreduce(time_step, smallest, 1, MPI_DOUBLE_PRECISION, MPI_MIN, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program
