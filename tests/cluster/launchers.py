"""The real launchers, and a small all-to-all program to try them with."""
import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .host import HOME

OPEN_MPI_5 = os.environ.get("CLUSTERCHECK_OPENMPI5")
OPEN_MPI_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


def prefixes():
    return [OPEN_MPI_5] if OPEN_MPI_5 else []


@dataclass
class Launcher:
    name: str
    mpirun: str
    compiler: list
    line: str
    hostfile_option: str
    options: list = field(default_factory=list)
    env: dict = field(default_factory=dict)

    def select(self, cluster):
        for host in cluster.hosts:
            link = host.path("/usr/bin/mpirun")
            link.unlink(missing_ok=True)
            if self.name != "openmpi5":
                link.symlink_to(self.mpirun)


LAUNCHERS = {launcher.name: launcher for launcher in [
    Launcher("openmpi4", "mpirun.openmpi", ["mpicc.openmpi"], "{} slots={}\n", "--hostfile", OPEN_MPI_TCP),
    Launcher("openmpi5", "", ["cc", f"-I{OPEN_MPI_5}/include", f"-L{OPEN_MPI_5}/lib", f"-Wl,-rpath,{OPEN_MPI_5}/lib",
                              "-Wl,--no-as-needed,--allow-shlib-undefined", "-lmpi"],
             "{} slots={}\n", "--hostfile", OPEN_MPI_TCP, {"PATH": f"{OPEN_MPI_5}/bin:/usr/local/bin:/usr/bin:/bin"}),
    Launcher("mpich", "mpirun.mpich", ["mpicc.mpich"], "{}:{}\n", "-f"),
]}
AVAILABLE = [name for name in LAUNCHERS if name != "openmpi5" or OPEN_MPI_5]


@functools.cache
def compile_c(source, *command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "-x", "c", "-", "-o", f"{folder}/out"], input=source, text=True, check=True)
        return Path(f"{folder}/out").read_bytes()


def alltoall(launcher, *flags):
    return compile_c(Path(__file__).with_name("alltoall.c").read_text(), *LAUNCHERS[launcher].compiler, *flags)


def install_program(cluster, content=None):
    for host in cluster.hosts:
        host.write(cluster.program, content or alltoall(cluster.launcher.name), 0o755)


def launch_line(cluster):
    launcher = cluster.launcher
    return ["mpirun", launcher.hostfile_option, f"{HOME}/hosts", "-n", str(sum(cluster.slots.values())),
            *(cluster.launch_options or launcher.options), cluster.program]


def launch(cluster, line, seconds=12):
    """Runs a launch line, and tells by its output whether it runs, fails or hangs.

    A broken job can exit with 0, and a good one occasionally hangs at exit.
    """
    ranks = line[line.index("-n") + 1]
    cluster.settle()
    result = cluster.head.run(line, seconds, env=cluster.env, cwd=cluster.cwd)
    cluster.end_user_processes()
    complete = len(re.findall(rf"all {ranks} ranks exchanged data$", result.out, re.MULTILINE)) == 1
    return "runs" if complete else "hangs" if result.timed_out else "fails", result
