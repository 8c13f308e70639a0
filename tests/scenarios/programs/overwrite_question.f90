! Rank 0 asks before it overwrites the result of an earlier run.
program overwrite_question
  use mpi
  implicit none
  integer :: rank, error
  logical :: exists, proceed
  character :: answer

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (0, '(a, i0, a)') 'rank ', rank, ' prepares the output'
  proceed = .true.
  if (rank == 0) then
    inquire (file='result.dat', exist=exists)
    if (exists) then
      print *, 'Overwrite result.dat? (y/n)'
      read (*, *) answer
      proceed = answer == 'y'
    end if
  end if
  call MPI_Bcast(proceed, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
