! A function prints a warning while its caller prints, and gfortran's lock on the unit is not recursive.
program recursive_print
  use mpi
  implicit none
  integer :: rank, error
  double precision :: density, mass

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  density = merge(-1d-9, 1d0, rank == 1)
  write (0, '(a, i0, a)') 'rank ', rank, ' reports its pressure'
  print *, 'pressure', pressure(density)
  call MPI_Reduce(density, mass, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)

contains

  double precision function pressure(value)
    double precision, intent(in) :: value

    if (value < 0) print *, 'warning: negative density'
    pressure = max(value, 0d0)**1.4d0
  end function
end program
