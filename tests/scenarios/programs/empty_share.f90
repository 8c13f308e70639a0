! Rank 2 has no particles, and so skips a write that is collective.
program empty_share
  use mpi
  implicit none
  integer :: rank, error, file, particles
  integer(kind=MPI_OFFSET_KIND) :: offset
  double precision :: positions(100)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  particles = merge(0, size(positions), rank == 2)
  positions = rank
  offset = rank * 8 * size(positions)
  call MPI_File_open(MPI_COMM_WORLD, 'particles.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  write (0, '(a, i0, a)') 'rank ', rank, ' saves its particles'
  if (particles > 0) then
    call MPI_File_write_at_all(file, offset, positions, particles, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, error)
  end if
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
