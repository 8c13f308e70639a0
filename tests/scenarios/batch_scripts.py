"""A small Slurm site, and batch scripts for it: with ordinary mistakes, and healthy ones in the styles of real centres."""
import functools
import re
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from cluster import HOME, USER, slurm
from cluster.host import wait_until
from cluster.launchers import PACKAGES, USER_PATH, compile_c

NEEDS = ("lmod", "conda", "mpi4py")  # for the `needs` mark
SITE = "/opt/site"
TCL_INIT, LMOD_INIT = "/usr/share/modules/init", f"{PACKAGES}/lmod/lmod/lmod/init"

# solver INPUT [OUTPUT], where - is the standard input. It notes each run in the folder that the job came from.
SOLVER = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE* open_or_abort(const char* path, const char* mode) {
  FILE* file = fopen(path, mode);
  if (file != NULL) return file;
  fprintf(stderr, "solver: cannot open %s\n", path);
  MPI_Abort(MPI_COMM_WORLD, 2);
  exit(2);
}

int main(int argc, char** argv) {
  int rank, size, steps = 0, nodes = 0, threads = 0;
  char own[64] = "", hosts[64][64], path[4096];
  MPI_Init(&argc, &argv);
  // Slurm's PMIx plugin lets ranks out of MPI_Init one by one, and an early message crashes Open MPI.
  if (getenv("SLURM_PMIX_MAPPING_SERV") != NULL) usleep(500000);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0 && (argc < 2 || fscanf(strcmp(argv[1], "-") ? open_or_abort(argv[1], "r") : stdin, "steps %d", &steps) != 1))
    MPI_Abort(MPI_COMM_WORLD, 3);
#pragma omp parallel reduction(+ : threads)
  threads += 1;
  gethostname(own, 63);
  MPI_Allgather(own, 64, MPI_CHAR, hosts, 64, MPI_CHAR, MPI_COMM_WORLD);
  for (int one = 0; one < size; ++one) {
    int first = 0;
    while (strcmp(hosts[first], hosts[one]) != 0) ++first;
    nodes += first == one;
  }
  if (rank == 0) {
    printf("ranks %d nodes %d threads %d\n", size, nodes, threads);
    fprintf(argc > 2 ? open_or_abort(argv[2], "w") : stdout, "energy = %.3f\n", -0.125 * steps);
    snprintf(path, sizeof path, "%s/.runs", getenv("SLURM_SUBMIT_DIR"));
    fprintf(open_or_abort(path, "a"), "%d %d %d\n", size, nodes, threads);
  }
  fflush(NULL);
  MPI_Finalize();
  return 0;
}
"""
PYTHON_SOLVER = """import os
import sys
import time

from mpi4py import MPI

time.sleep(0.5 * ("SLURM_PMIX_MAPPING_SERV" in os.environ))
hosts = MPI.COMM_WORLD.allgather(os.uname().nodename)
if MPI.COMM_WORLD.rank == 0:
    with open(sys.argv[1]) as case, open(os.environ["SLURM_SUBMIT_DIR"] + "/.runs", "a") as runs:
        print(f"energy = {-0.125 * int(case.read().split()[1]):.3f}")
        print(len(hosts), len(set(hosts)), 1, file=runs)
"""
WATER = "steps 100\n"
# By module, its programs and the files that they are links to.
LINKS = {
    "gcc/12": {"gcc": "/usr/bin/gcc"},
    "openmpi/4.1": {"mpirun": "/usr/bin/orterun", "mpiexec": "/usr/bin/orterun", "orted": "/usr/bin/orted",
                    "mpicc": "/usr/bin/opal_wrapper"},
    "mpich/4.0": {"mpirun": "/usr/bin/mpiexec.hydra", "mpiexec": "/usr/bin/mpiexec.hydra",
                  "hydra_pmi_proxy": "/usr/bin/hydra_pmi_proxy", "mpicc": "/usr/bin/mpicc.mpich"},
    "miniforge/26": {"conda": f"{PACKAGES}/conda/bin/conda"},
    "flow/2.1": {},
}


@functools.cache
def login_environment(modules):
    """What a login with that module system exports, and sbatch passes on: above all the function `module`."""
    start = {"tcl": f"{TCL_INIT}/bash", "lmod": f"{LMOD_INIT}/profile"}[modules]
    given = {"PATH": USER_PATH, "HOME": HOME, "USER": USER, "LOGNAME": USER, "MODULEPATH": f"{SITE}/modules/{modules}"}
    listing = subprocess.run(["bash", "--norc", "-c", f". {start}; env -0 -u PWD -u SHLVL -u _"], env=given, cwd="/", text=True,
                             stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


@dataclass
class Script:
    text: str
    files: dict = field(default_factory=dict)  # beside job.sh and water.in; those that start with #! are executable
    arguments: tuple = ()  # of sbatch
    script_arguments: tuple = ()
    modules: str = "tcl"  # the module system of the user's login: "tcl" or "lmod"

    def __post_init__(self):
        self.text = self.text if self.text.startswith("#!") else block(self.text)

    @property
    def env(self):
        return dict(login_environment(self.modules))


@dataclass(kw_only=True)
class Mistake(Script):
    line: int | None  # the one at fault
    shows_at: int | None = None  # a later line, if the harm is only done there
    goes_wrong: Callable  # whether an Outcome shows this mistake
    cure: tuple  # the wrong text and the right one

    @property
    def cured(self):
        return Script(self.text.replace(*self.cure), self.files, self.arguments, self.script_arguments, self.modules)


@dataclass(kw_only=True)
class Healthy(Script):
    launches: int  # calls of srun, mpirun or mpiexec in one run of the script, which in an array is one task's
    runs: list  # the ranks, nodes and threads of each of those that starts an MPI program
    array_tasks: int = 1
    leaves: dict = field(default_factory=dict)  # by a glob in its folder, a pattern that is in such a file afterwards


@dataclass
class Outcome:
    answer: str  # of sbatch
    states: list  # of the job or its array tasks, such as "FAILED 2:0"; none if it was refused
    output: str
    runs: list  # the ranks, nodes and threads of each MPI run that reached its end


def block(text):
    return textwrap.dedent(text).lstrip("\n")


def write_modulefiles(host, module):
    root, name = f"{SITE}/{module}", module.split("/")[0]
    tcl = ["#%Module1.0", f'module-whatis "{name}"', f"prepend-path PATH {root}/bin", f"setenv {name.upper()}_DIR {root}"]
    lua = [f'whatis("{name}")', f'prepend_path("PATH", "{root}/bin")', f'setenv("{name.upper()}_DIR", "{root}")']
    if "mpirun" in LINKS[module]:
        tcl.append("conflict openmpi mpich")
        lua.append('family("mpi")')
    if name == "flow":
        tcl.append("prereq openmpi")
        lua.append('depends_on("openmpi/4.1")')
    host.write(f"{SITE}/modules/tcl/{module}", "\n".join(tcl) + "\n")
    host.write(f"{SITE}/modules/lmod/{module}.lua", "\n".join(lua) + "\n")


def prepare_site(cluster):
    """For a cluster of three hosts. Only modules bring an MPI's commands, /scratch is shared, and /tmp is not."""
    head, solver = cluster.head, compile_c(SOLVER, "mpicc.openmpi")
    head.write(f"{HOME}/bin/solver", solver, 0o755)
    head.write(f"{HOME}/bin/solver_omp", compile_c(SOLVER, "mpicc.openmpi", "-fopenmp"), 0o755)
    head.write(f"{HOME}/projects/ice/ice.in", "steps 40\n")
    head.write(f"{HOME}/.condarc", f"envs_dirs:\n  - {PACKAGES}\n")
    made = head.run(f"mkdir -p .scratch/{USER}; /usr/bin/python3 -m venv --without-pip --system-site-packages venvs/sim")
    assert made.status == 0, made
    for host in cluster.hosts:
        host.root("rm -f /usr/bin/mpirun /usr/bin/mpiexec /usr/bin/mpicc")
        host.root(f"mkdir -p /scratch; mount --bind {HOME}/.scratch /scratch")
        host.write("/etc/environment-modules/modulespath", f"{SITE}/modules/tcl\n")
        host.write(f"{SITE}/flow/2.1/bin/flow", solver, 0o755)
        for module, links in LINKS.items():
            write_modulefiles(host, module)
            host.path(f"{SITE}/{module}/bin").mkdir(parents=True, exist_ok=True)
            for name, target in links.items():
                host.path(f"{SITE}/{module}/bin/{name}").symlink_to(target)
    slurm.start_slurm(cluster, memory_mib=4000, settings="MpiDefault=pmix\nPartitionName=DEFAULT MaxTime=04:00:00")
    head.root("scontrol create PartitionName=debug Nodes=ALL MaxTime=00:30:00")


def place(cluster, name, script):
    """Writes job.sh and its files into a new folder in the home, also if the name was used before, and returns that."""
    folder = f"{HOME}/{Path(tempfile.mkdtemp(prefix=f'{name}.', dir=cluster.head.path(HOME))).name}"
    cluster.head.path(folder).chmod(0o755)
    cluster.head.write(f"{folder}/job.sh", script.text)
    for path, content in ({"water.in": WATER} | script.files).items():
        cluster.head.write(f"{folder}/{path}", content, 0o755 if content.startswith("#!") else 0o644)
    return folder


def submit(cluster, folder, script):
    """Really submits the script, and waits for its end. A job that can never start is cancelled."""
    head = cluster.head
    result = cluster.type(["sbatch", *script.arguments, "job.sh", *script.script_arguments], script.env, cwd=folder).wait()
    if result.status != 0:
        return Outcome(result.out + result.err, [], "", [])
    job, records = result.out.split()[-1], []

    def is_over():
        lines = head.root(["scontrol", "--oneliner", "show", "job", job]).splitlines()
        records[:] = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
        return all(one["JobState"] not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
                   or one["Reason"] == "PartitionTimeLimit" for one in records)

    try:
        wait_until(is_over, lambda: f"the job to end: {records}", 120)
    finally:
        head.run(["scancel", job])
    states = [f"{one['JobState']} {one['Reason' if one['JobState'] == 'PENDING' else 'ExitCode']}" for one in records]
    logs = sorted({one[stream].replace("%x", one["JobName"]) for one in records for stream in ("StdOut", "StdErr")})
    output = "".join(head.read(log) for log in logs if head.path(log).exists())
    runs = head.read(f"{folder}/.runs").splitlines() if head.path(f"{folder}/.runs").exists() else []
    return Outcome(result.out + result.err, states, output, [tuple(map(int, run.split())) for run in runs])


def fails_with(pattern):
    return lambda job: job.states[0].startswith("FAILED") and not job.runs and re.search(pattern, job.output, re.DOTALL)


def completes_as(*runs):
    return lambda job: job.states == ["COMPLETED 0:0"] and job.runs == list(runs)


WHOLE = (4, 2, 1)  # a run on all four cores of the two nodes

MISTAKES = {
    "mistyped_module": Mistake(
        """
        #!/bin/bash
        #SBATCH --job-name=water
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load gcc/12
        module load opnempi/4.1

        mpirun $HOME/bin/solver water.in
        """, line=8, shows_at=10, cure=("opnempi", "openmpi"),
        goes_wrong=fails_with("Unable to locate a modulefile for 'opnempi/4.1'.*line 10: mpirun: command not found")),
    "cd_to_wrong_folder": Mistake(
        """
        #!/bin/bash
        #SBATCH -J ice
        #SBATCH -N 2
        #SBATCH -n 4
        #SBATCH -t 10

        module load openmpi
        cd $HOME/project/ice
        srun $HOME/bin/solver ice.in
        """, line=8, shows_at=9, cure=("project/", "projects/"),
        goes_wrong=fails_with("line 8: cd: /home/mpi/project/ice: No such file.*cannot open ice.in")),
    "wrong_program_path": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks=4
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun $HOME/build/solver water.in
        """, modules="lmod", line=7, cure=("build/", "bin/"), goes_wrong=fails_with("/home/mpi/build/solver: No such file")),
    "more_tasks_than_requested": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks=4
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun -n 8 $HOME/bin/solver water.in
        """, line=7, cure=("-n 8", "-n 4"), goes_wrong=fails_with("More processors requested than permitted")),
    "idle_node": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        mpirun -np 2 $HOME/bin/solver water.in
        """, line=7, cure=("-np 2", "-np 4"), goes_wrong=completes_as((2, 1, 1))),
    "wrong_mpi_module": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module purge
        module load gcc mpich
        mpirun -np $SLURM_NTASKS $HOME/bin/solver water.in
        """, modules="lmod", line=7, shows_at=8, cure=("mpich", "openmpi"), goes_wrong=fails_with("error occurred in MPI_Init")),
    "missing_input": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        cd $SLURM_SUBMIT_DIR
        srun $HOME/bin/solver inputs/water_300K.in
        """, files={"inputs/water_300k.in": WATER}, line=8, cure=("300K", "300k"),
        goes_wrong=fails_with("cannot open inputs/water_300K.in")),
    "missing_results_folder": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun $HOME/bin/solver water.in > results/water_$SLURM_JOB_ID.log
        """, line=7, cure=("srun", "mkdir results\nsrun"), goes_wrong=fails_with(r"line 7: results/water_\d+.log: No such file")),
    "missing_output_folder": Mistake(
        """
        #!/bin/bash
        #SBATCH --job-name=water
        #SBATCH --output=logs/%x-%j.out
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        mkdir -p logs
        module load openmpi/4.1
        srun $HOME/bin/solver water.in
        """, line=3, cure=("logs/", ""), goes_wrong=fails_with(r"\A\Z")),
    "dos_line_ends": Mistake(
        block("""
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun $HOME/bin/solver water.in
        """).replace("\n", "\r\n"), line=None, cure=("\r", ""),
        goes_wrong=lambda job: not job.states and "DOS line breaks" in job.answer),
    "too_many_threads": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=1
        #SBATCH --ntasks=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        export OMP_NUM_THREADS=8
        srun $HOME/bin/solver_omp water.in
        """, line=7, shows_at=8, cure=("THREADS=8", "THREADS=1"), goes_wrong=completes_as((2, 1, 8))),
    "command_above_directives": Mistake(
        """
        #!/bin/bash
        set -e
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun $HOME/bin/solver water.in
        """, line=2, shows_at=3, cure=("set -e\n", ""), goes_wrong=completes_as((1, 1, 1))),
    "time_above_limit": Mistake(
        """
        #!/bin/bash
        #SBATCH --partition=debug
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=02:00:00

        module load openmpi/4.1
        srun $HOME/bin/solver water.in
        """, line=5, cure=("02:00:00", "00:20:00"), goes_wrong=lambda job: job.states == ["PENDING PartitionTimeLimit"]),
    "no_launcher": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        $HOME/bin/solver water.in
        """, line=7, cure=("$HOME", "srun $HOME"), goes_wrong=completes_as((1, 1, 1))),
    "unset_task_count": Mistake(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks=4
        #SBATCH --time=00:10:00

        module load openmpi/4.1
        srun -n $NTASKS $HOME/bin/solver water.in
        """, line=7, cure=("$NTASKS", "$SLURM_NTASKS"), goes_wrong=fails_with('Invalid numeric value "/home/mpi/bin/solver"')),
}

DRIVER = block("""
    import json
    import os
    import pathlib
    import subprocess

    energies = {}
    for steps in (8, 16):
        case = pathlib.Path("cases", f"steps_{steps}")
        case.mkdir(parents=True, exist_ok=True)
        (case / "case.in").write_text(f"steps {steps}\\n")
        command = ["srun", "-n", os.environ["SLURM_NTASKS"], pathlib.Path.home() / "bin/solver", "case.in"]
        done = subprocess.run(command, cwd=case, check=True, stdout=subprocess.PIPE, text=True)
        energies[steps] = float(done.stdout.split("energy =")[1])
    pathlib.Path("energies.json").write_text(json.dumps(energies))
    """)

HEALTHY = {
    "environment_modules": Healthy(
        """
        #!/bin/bash
        #SBATCH --job-name=water          # shown by squeue
        #SBATCH --partition=debug
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --mem-per-cpu=500M
        #SBATCH --time=00:15:00
        #SBATCH --output=%x-%j.out
        #SBATCH --error=%x-%j.err

        module purge
        module load gcc/12 openmpi/4.1 flow/2.1
        module list

        echo "Job $SLURM_JOB_ID started on $(hostname) at $(date), with the nodes $SLURM_JOB_NODELIST"
        srun flow water.in
        echo "Finished with status $? at $(date)"
        """, launches=1, runs=[WHOLE], leaves={"water-*.out": "status 0", "water-*.err": "flow/2.1"}),
    "lmod": Healthy(
        """
        #!/usr/bin/env bash
        # Flow through a pipe, on two whole nodes.

        #SBATCH -J pipe
        #SBATCH -N 2 -n 4
        #SBATCH -t 0-01:00
        #SBATCH --exclusive

        ml purge
        ml gcc mpich
        module swap mpich openmpi/4.1
        ml flow
        ml

        mpirun -np $SLURM_NTASKS $FLOW_DIR/bin/flow water.in pipe.dat
        """, modules="lmod", launches=1, runs=[WHOLE], leaves={"pipe.dat": "energy = -12.5"}),
    "login_shell": Healthy(
        """
        #!/bin/bash -l
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=1:00:00
        #SBATCH --export=NONE

        unset SLURM_EXPORT_ENV
        module load openmpi
        module load flow

        srun --mpi=pmix --kill-on-bad-exit=1 flow water.in
        """, launches=1, runs=[WHOLE]),
    "conda": Healthy(
        """
        #!/bin/bash
        #SBATCH --job-name=py-water
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --mem=2G
        #SBATCH --time=20

        module load miniforge
        source "$(conda info --base)/etc/profile.d/conda.sh"
        conda activate mpi4py
        export PYTHONUNBUFFERED=1

        echo "Using $(which python), $(python --version)"
        srun --mpi=pmi2 python solve.py water.in
        conda deactivate
        """, files={"solve.py": PYTHON_SOLVER}, modules="lmod", launches=1, runs=[WHOLE],
        leaves={"slurm-*.out": "Using .*/mpi4py/bin/python"}),
    "venv": Healthy(
        """
        #!/bin/bash
        #SBATCH --ntasks=4
        #SBATCH --time=00:20:00
        #SBATCH --output=logs/solve_%j.log

        module load openmpi/4.1
        source ~/venvs/sim/bin/activate
        export PYTHONPATH=$PWD/src:$PYTHONPATH

        python -c 'import mpi4py; print("mpi4py", mpi4py.__version__)'
        srun python -u -m solve water.in
        deactivate
        """, files={"src/solve.py": PYTHON_SOLVER, "logs/.gitkeep": ""}, launches=1, runs=[WHOLE],
        leaves={"logs/solve_*.log": "energy"}),
    "array": Healthy(
        """
        #!/bin/bash
        #SBATCH --job-name=sweep
        #SBATCH --array=1-3%2
        #SBATCH --nodes=1
        #SBATCH --ntasks=2
        #SBATCH --time=00:05:00
        #SBATCH --output=sweep_%A_%a.out

        module load openmpi/4.1

        case_name=$(sed -n "${SLURM_ARRAY_TASK_ID}p" cases.txt)
        run_dir=$(printf 'run_%03d' "$SLURM_ARRAY_TASK_ID")
        mkdir -p "$run_dir" && cd "$run_dir" || exit 1
        ln -sf "../inputs/$case_name.in" case.in
        srun ~/bin/solver case.in "$case_name.dat"
        """, files={"cases.txt": "cold\nwarm\nhot\n"} | {f"inputs/{name}.in": WATER for name in ("cold", "warm", "hot")},
        array_tasks=3, launches=1, runs=[(2, 1, 1)], leaves={"run_003/hot.dat": "energy"}),
    "loop_over_inputs": Healthy(
        """
        #!/bin/bash
        #SBATCH -N 2
        #SBATCH --ntasks-per-node=2
        #SBATCH -t 02:00:00

        module load openmpi/4.1

        for steps in $(seq 10 10 30); do
            dir=steps_$steps
            if [ -f $dir/DONE ]; then
                echo "$dir is done already"
                continue
            fi
            mkdir -p $dir
            sed "s/@STEPS@/$steps/" template.in > $dir/case.in
            pushd $dir > /dev/null
            mpirun $HOME/bin/solver case.in > run.log 2>&1 && touch DONE
            popd > /dev/null
        done
        """, files={"template.in": "steps @STEPS@\n", "steps_10/DONE": ""}, launches=2, runs=[WHOLE] * 2,
        leaves={"steps_30/run.log": "energy = -3.75"}),
    "steps_side_by_side": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks=4
        #SBATCH --ntasks-per-node=2
        #SBATCH --mem-per-cpu=500
        #SBATCH --time=00:30:00

        module load openmpi/4.1

        pids=()
        for replica in a b; do
            srun --exact --nodes=1 --ntasks=2 --output="replica_$replica.log" "$HOME/bin/solver" water.in &
            pids+=($!)
            sleep 1
        done
        failed=0
        for pid in "${pids[@]}"; do
            wait "$pid" || failed=$((failed + 1))
        done
        wait
        exit $failed
        """, launches=2, runs=[(2, 1, 1)] * 2, leaves={"replica_a.log": "energy", "replica_b.log": "energy"}),
    "here_documents": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:30:00

        module load openmpi/4.1 flow
        STEPS=${STEPS:-10}

        cat > relax.in <<END
        steps $STEPS
        title relaxation in job $SLURM_JOB_ID
        END
        cat > rank.sh <<'END'
        #!/bin/sh
        echo "rank $SLURM_PROCID is on $(hostname)"
        exec "$@"
        END
        chmod +x rank.sh
        srun ./rank.sh flow relax.in relax.dat

        srun flow - production.dat <<END
        steps $((STEPS * 2))
        END
        """, arguments=("--export=ALL,STEPS=24",), launches=2, runs=[WHOLE] * 2,
        leaves={"relax.dat": "energy = -3.0", "production.dat": "energy = -6.0"}),
    "tcsh": Healthy(
        """
        #!/bin/tcsh
        #SBATCH -J ocean
        #SBATCH -N 2
        #SBATCH -n 4
        #SBATCH -t 00:30:00

        source /usr/share/modules/init/tcsh
        module load openmpi/4.1
        setenv OMP_NUM_THREADS 1
        limit coredumpsize 0

        set exe = $HOME/bin/solver
        if ( ! -d history ) mkdir history
        foreach year ( 1990 1991 )
            mpirun -np $SLURM_NTASKS $exe water.in history/$year.dat >& log.$year
            if ( $status != 0 ) then
                echo "The year $year failed"
                exit 1
            endif
        end
        """, launches=2, runs=[WHOLE] * 2, leaves={"history/1991.dat": "energy"}),
    "python_driver": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks=4
        #SBATCH --time=01:00:00

        module load openmpi/4.1
        python3 driver.py
        """, files={"driver.py": DRIVER}, modules="lmod", launches=2, runs=[WHOLE] * 2, leaves={"energies.json": '"16": -2.0'}),
    "strict_with_arguments": Healthy(
        """
        #!/bin/bash
        #SBATCH --time=00:10:00
        set -euo pipefail

        die() { echo "error: $*" >&2; exit 1; }

        input=${1:?usage: sbatch job.sh INPUT [LABEL]}
        label=${2:-default}
        readonly exe="$HOME/bin/solver"
        [[ -r $input ]] || die "cannot read $input"
        [[ -x $exe ]] || die "build the solver first"

        module load openmpi/4.1
        options=(--ntasks="${SLURM_NTASKS}" --label)
        srun "${options[@]}" "$exe" "$input" 2>&1 | tee "$label.log"
        grep -q 'energy =' "$label.log" || die "the run did not converge"
        """, arguments=("-N", "2", "--ntasks=4", "-p", "debug"), script_arguments=("water.in", "first try"), modules="lmod",
        launches=1, runs=[WHOLE], leaves={"first try.log": "energy"}),
    "shared_scratch": Healthy(
        """
        #!/bin/bash
        #SBATCH --job-name=staged
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=03:59:00

        set -e
        module load openmpi/4.1

        WORK=/scratch/$(whoami)/$SLURM_JOB_NAME.$SLURM_JOB_ID
        mkdir -p $WORK/out
        cp -p $SLURM_SUBMIT_DIR/*.in $HOME/bin/solver $WORK
        cd $WORK

        srun ./solver water.in out/water.dat

        mkdir -p $SLURM_SUBMIT_DIR/results
        cp out/water.dat $SLURM_SUBMIT_DIR/results/
        tar czf $SLURM_SUBMIT_DIR/results/all_$SLURM_JOB_ID.tar.gz out
        cd $SLURM_SUBMIT_DIR
        rm -rf $WORK
        """, launches=1, runs=[WHOLE], leaves={"results/water.dat": "energy"}),
    "local_scratch_with_traps": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=1
        #SBATCH --ntasks=2
        #SBATCH --time=00:30:00
        #SBATCH --signal=B:USR1@120

        module load openmpi/4.1

        tmp=$(mktemp -d "${TMPDIR:-/tmp}/job_${SLURM_JOB_ID}_XXXX")
        save() {
            cp "$tmp"/*.dat "$SLURM_SUBMIT_DIR"
            rm -rf "$tmp"
        }
        trap save EXIT
        trap 'echo "Time is running out"; sbatch "$SLURM_SUBMIT_DIR/job.sh"; exit 0' USR1

        cp water.in "$tmp"
        cd "$tmp" || exit
        srun "$HOME/bin/solver" water.in state.dat &
        wait $!
        """, launches=1, runs=[(2, 1, 1)], leaves={"state.dat": "energy"}),
    "hostfile_from_scontrol": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:30:00

        module load openmpi/4.1

        HOSTFILE=hosts.$SLURM_JOB_ID
        for node in `scontrol show hostnames "$SLURM_JOB_NODELIST"`; do
            echo "$node slots=$SLURM_NTASKS_PER_NODE" >> $HOSTFILE
        done
        NP=$((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE))

        mpirun -np $NP --hostfile $HOSTFILE \\
               --mca btl self,vader,tcp -x PATH \\
               $HOME/bin/solver water.in
        rm $HOSTFILE
        """, launches=1, runs=[WHOLE]),
    "hostfile_from_srun": Healthy(
        """
        #!/bin/sh
        #SBATCH -n 4
        #SBATCH -t 30

        . /etc/profile.d/modules.sh
        module load openmpi

        srun hostname -s | sort > machines
        NPROCS=`wc -l < machines`
        echo "Running $NPROCS processes on `uniq machines | wc -l` nodes"
        mpirun -machinefile machines -np $NPROCS $HOME/bin/solver water.in
        """, launches=2, runs=[WHOLE], leaves={"machines": "node1\nnode1\nnode2\nnode2"}),
    "compile_then_run": Healthy(
        """
        #!/bin/bash -e
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:10:00

        module load gcc/12 openmpi/4.1

        mkdir -p build
        mpicc -O2 -o build/solver src/solver.c -lm
        ldd build/solver | grep libmpi
        srun build/solver water.in
        """, files={"src/solver.c": SOLVER}, launches=1, runs=[WHOLE]),
    "scaling_with_post_processing": Healthy(
        """
        #!/bin/bash
        #SBATCH --job-name=scaling
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        #SBATCH --time=00:45:00

        module load openmpi/4.1
        echo "ranks,energy,seconds" > scaling.csv

        for n in 1 2 4; do
            start=$(date +%s)
            mpirun -np $n $HOME/bin/solver water.in out_$n.dat > log_$n.txt
            energy=$(grep energy out_$n.dat | awk '{print $3}')
            echo "$n,$energy,$(( $(date +%s) - start ))" >> scaling.csv
        done

        diff out_1.dat out_4.dat && echo "The results agree"
        mv out_4.dat final.dat
        gzip log_*.txt
        python3 - <<'END'
        print("per step:", float(open("final.dat").read().split()[-1]) / 100)
        END
        """, launches=3, runs=[(1, 1, 1), (2, 1, 1), WHOLE],
        leaves={"scaling.csv": "4,-12.5", "slurm-*.out": "per step: -0.125"}),
    "hybrid": Healthy(
        """
        #!/bin/bash
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=1
        #SBATCH --cpus-per-task=2
        #SBATCH --time=00:30:00

        module load gcc openmpi

        export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
        export OMP_PLACES=cores OMP_PROC_BIND=close OMP_STACKSIZE=64M
        export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

        time srun $HOME/bin/solver_omp water.in
        """, modules="lmod", launches=1, runs=[(2, 2, 2)]),
    "harmless_habits": Healthy(
        """
        #!/bin/bash
        #PBS -l nodes=2:ppn=2
        #SBATCH --nodes=2
        #SBATCH --ntasks-per-node=2
        ##SBATCH --partition=gpu
        # SBATCH --time=48:00:00
        #SBATCH --time=00:30:00

        [ -f ~/.job_settings ] && . ~/.job_settings
        source /etc/site_defaults.sh 2>/dev/null || true
        module unload mpich
        module load cuda 2>/dev/null || echo "No CUDA here, so using the CPUs"
        module load openmpi/4.1
        command -v nvidia-smi > /dev/null && nvidia-smi
        export LD_LIBRARY_PATH=$HOME/lib:$LD_LIBRARY_PATH PATH=$HOME/.local/bin:$HOME/bin:$PATH
        ulimit -s unlimited 2>/dev/null
        cd ${PBS_O_WORKDIR:-$SLURM_SUBMIT_DIR}

        rm core.* water.dat 2>/dev/null
        mkdir old
        restart=$(ls -t checkpoint.* 2>/dev/null | head -n 1)
        grep -q restart water.in && echo "Going on from $restart"
        env | grep ^SLURM_ | sort > environment.txt
        scontrol show job $SLURM_JOB_ID

        # srun -n 64 ./old_solver water.in
        echo "srun -n $SLURM_NTASKS solver water.in"
        srun $EXTRA_OPTIONS solver water.in water.dat
        exit 0
        """, files={"old/notes.txt": ""}, launches=1, runs=[WHOLE], leaves={"water.dat": "energy"}),
}
