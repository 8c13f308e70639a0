#!/bin/sh
#SBATCH --nodes=4
# Checks the allocation through srun, and then starts mpirun. If it finds an error, the job ends with
# status 125. It then looks at the job every five minutes, and says why if that gets stuck or dies.
# Add --end-stuck to have a stuck job end with status 124, instead of hanging until its time limit.
exec clustercheck --exec --watch 300 --stacks -- mpirun ./app
