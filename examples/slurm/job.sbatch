#!/bin/sh
#SBATCH --nodes=4
# Checks the allocation through srun, and then becomes mpirun. If it finds an error, the job ends
# with status 125 instead of hanging until its time limit.
exec clustercheck --exec -- mpirun ./app
