! A correct program, in which each rank reads its state from the scratch file system.
program read_restart
  use mpi
  implicit none
  integer :: rank, error, unit
  double precision :: state(8), total

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (0, '(a, i0, a)') 'rank ', rank, ' reads the restart file'
  open (newunit=unit, file='/scratch/restart.dat', access='stream', action='read', status='old')
  read (unit) state
  close (unit)
  call MPI_Allreduce(sum(state), total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print *, 'the total is', total
  call MPI_Finalize(error)
end program
