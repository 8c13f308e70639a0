"""Small MPI jobs, each on a cluster of its own. Whether a job is healthy or hangs makes no difference here."""
import contextlib
import functools
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from cluster import HOME, Cluster, launchers, slurm
from cluster.host import Result, wait_until
from cluster.live_jobs import LiveJob

PROGRAMS = Path(__file__).with_name("programs")
LANGUAGES = {".c": "C", ".f90": "Fortran", ".py": "Python"}
FORTRAN_COMPILERS = {"openmpi4": "mpif90.openmpi", "mpich": "mpif90.mpich"}
CLUSTERCHECK = "/usr/local/bin/clustercheck"
# The status is kept at once, since that of a pipeline is its last command's.
LAUNCH = "{{ {prefix} {launch}; echo $? >job.status; }}"
SCRIPT = """#!/bin/sh
exec >job.out 2>job.err
{line}
touch job.ended
"""


@dataclass(kw_only=True)
class SmallJob:
    source: str = ""  # a file in programs/, whose suffix gives the language; none for an installed application
    mpi: str = "openmpi4"  # or "mpich"
    launcher: str = "mpirun"  # or "srun"
    scheduler: str = ""  # "salloc" or "sbatch"; the slots are then on nodes, two at most on each
    slots: dict = field(default_factory=lambda: {"head": 1, "node1": 1})
    options: str = ""  # further ones for the launcher
    command: str = "{program}"  # what the launcher starts
    line: str = "{launch}"  # the shell line, in which {launch} stands for the prefix and the launch line
    set_up: Callable = None  # gets the cluster, just before the start
    needs: tuple = ()  # for the `needs` mark

    @property
    def language(self):
        return LANGUAGES[Path(self.source).suffix] if self.source else None

    @property
    def ranks(self):
        return sum(self.slots.values())

    @property
    def path(self):
        """Of the program on every host."""
        return f"/opt/app/{self.source if self.language == 'Python' else Path(self.source).stem}"


class StartedJob(LiveJob):
    """Its `output` is what the shell line wrote to stdout, and `errors` what it wrote to stderr."""

    def __init__(self, cluster):
        super().__init__(cluster, "job.out")

    def read(self, name):
        file = self.cluster.head.path(f"{HOME}/{name}")
        return file.read_text() if file.exists() else ""

    @property
    def errors(self):
        return self.read("job.err")

    def await_ranks(self, count):
        wait_until(lambda: self.errors.count(" is process ") >= count, lambda: f"the ranks, after {self.errors!r}", 120)
        return self

    def process_of(self, rank):
        return int(re.search(rf"rank {rank} is process (\d+)", self.errors)[1])

    def wait(self, seconds=120):
        """Waits for the whole shell line, and gives the status of the launch in it."""
        ended = self.cluster.head.path(f"{HOME}/job.ended")
        wait_until(ended.exists, lambda: f"the job to end, after {self.output!r} and {self.errors!r}", seconds)
        return Result(int(self.read("job.status")), self.output, self.errors)


@functools.cache
def compile_file(file, *compiler):
    """By its name and not from stdin, so that the debug information names the file."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*compiler, "-g", "-pthread", file, "-o", "out"], cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


def program_of(job):
    file = PROGRAMS / job.source
    if job.language == "C":
        return compile_file(file, *launchers.named(job.mpi).compiler)
    if job.language == "Fortran":
        return compile_file(file, FORTRAN_COMPILERS[job.mpi])
    return file.read_bytes()


def launch_line(job):
    mpi = launchers.named(job.mpi)
    if job.launcher == "srun":
        words = ["srun", f"--mpi={mpi.pmi}"]
    else:
        # Each host would bind its first rank to the same real core.
        words = ["mpirun", "--bind-to", "none"]
        words += [] if job.scheduler else [mpi.hostfile_option, "hosts"]
    program = f"python3 {job.path}" if job.language == "Python" else job.path
    words += ["-n", str(job.ranks), job.options, job.command.replace("{program}", program)]
    return " ".join(filter(None, words))


def prepare(cluster, job):
    cluster.list_hosts(job.slots, job.slots)
    if job.source:
        cluster.program = job.path
        launchers.install_program(cluster, program_of(job))
    if job.scheduler:
        slurm.start_slurm(cluster)
    if job.scheduler == "salloc":
        slurm.allocate(cluster, len(job.slots), f"-n{job.ranks}")
    if job.scheduler == "sbatch":
        # The script, and so the prefix, runs on a node.
        for node in cluster.nodes:
            node.write(CLUSTERCHECK, cluster.head.path(CLUSTERCHECK).read_bytes(), 0o755)
    if job.set_up:
        job.set_up(cluster)


@contextlib.contextmanager
def started(job, prefix=""):
    """Makes the job's cluster and starts the job there, with `prefix` before the launcher. All ends with the block."""
    names = ["head", *(name for name in job.slots if name != "head")]
    with Cluster(names, job.mpi) as cluster:
        prepare(cluster, job)
        launch = LAUNCH.format(prefix=prefix, launch=launch_line(job))
        cluster.head.write(f"{HOME}/job.sh", SCRIPT.format(line=job.line.replace("{launch}", launch)))
        if job.scheduler == "sbatch":
            submission = cluster.type(["sbatch", f"-N{len(job.slots)}", f"-n{job.ranks}", "job.sh"]).wait()
            assert submission.status == 0, submission
        else:
            cluster.type(["sh", "job.sh"])
        yield StartedJob(cluster)
