"""Jobs that keep running, for --hung. stuck.c says what its modes do."""
import re

from . import launchers
from .host import HOME, wait_until


def install_stuck(cluster, file="stuck.c"):
    cluster.program = "/opt/app/stuck"
    launchers.install_program(cluster, launchers.compile_for(cluster.launcher.name, file, "-O2"))
    return cluster


class LiveJob:
    """A launch in the background, whose output goes to a file in the home."""

    def __init__(self, cluster, log="job.log"):
        self.cluster, self.log = cluster, f"{HOME}/{log}"

    def start(self, line):
        self.running = self.cluster.type(["sh", "-c", f'exec "$@" >{self.log} 2>&1', "sh", *line])
        return self

    @property
    def output(self):
        return self.cluster.head.read(self.log) if self.cluster.head.path(self.log).exists() else ""

    def await_output(self, pattern, count=1):
        wait_until(lambda: len(re.findall(pattern, self.output)) >= count, lambda: f"{pattern} in {self.output!r}", 120)
        return self

    def await_ranks(self, count):
        return self.await_output(r"rank \d+ is process \d+\n", count)

    def process_of(self, rank):
        return int(re.search(rf"rank {rank} is process (\d+)", self.output)[1])

    def finish(self):
        """Lets a healthy mode end, and returns the sum that it prints."""
        self.cluster.head.write(f"{HOME}/stop", "")
        self.await_output(r"the sum is \d+\n")
        return int(re.search(r"the sum is (\d+)", self.output)[1])


def start_stuck(cluster, *arguments, log="job.log"):
    """Launches stuck.c with one rank for each slot, and returns once all ranks are past MPI_Init."""
    cluster.command = [cluster.program, *arguments]
    return LiveJob(cluster, log).start(launchers.launch_line(cluster)).await_ranks(sum(cluster.slots.values()))


def state_of(host, pid):
    """The letter for the process's state, and its tracer."""
    status = host.read(f"/proc/{pid}/status")
    return re.search(r"State:\t(.)", status)[1], int(re.search(r"TracerPid:\t(\d+)", status)[1])
