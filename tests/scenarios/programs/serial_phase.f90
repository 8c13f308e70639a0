! Rank 0 sums a series for 20 seconds, and then gives the others the result.
program serial_phase
  use mpi
  implicit none
  integer :: rank, error, agreeing
  double precision :: pi

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) pi = leibniz_series(MPI_Wtime() + 20)
  call MPI_Bcast(pi, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, error)
  agreeing = merge(1, 0, abs(sin(pi)) < 1d-5)
  call MPI_Allreduce(MPI_IN_PLACE, agreeing, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0, a, f6.4)', agreeing, ' ranks have pi as ', pi
  call MPI_Finalize(error)

contains

  double precision function leibniz_series(deadline) result(total)
    double precision, intent(in) :: deadline
    double precision :: divisor
    integer :: pair

    total = 0
    divisor = 1
    do while (MPI_Wtime() < deadline)
      do pair = 1, 1000000
        total = total + 4 / divisor - 4 / (divisor + 2)
        divisor = divisor + 4
      end do
    end do
  end function
end program
