"""The real launchers, and a small all-to-all program to try them with."""
import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .host import HOME

# Where scripts/test installs what Debian lacks. It must be on the root file system, which the hosts overlay.
PACKAGES = os.environ.get("CLUSTERCHECK_PACKAGES", "/opt/clustercheck-tests")
USER_PATH = "/usr/local/bin:/usr/bin:/bin"
OPEN_MPI_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


@dataclass
class Launcher:
    name: str
    kind: str  # as the JSON report names it
    compiler: list
    line: str
    hostfile_option: str
    options: list = field(default_factory=list)
    debian_mpirun: str = ""  # empty for one from conda-forge
    activation: dict = field(default_factory=dict)
    pmi: str = "pmi2"  # srun's --mpi for it

    @property
    def prefix(self):
        return "/usr" if self.debian_mpirun else f"{PACKAGES}/{self.name}"

    @property
    def is_open_mpi(self):
        return self.kind.startswith("openmpi")

    @property
    def env(self):
        return {} if self.debian_mpirun else {"PATH": f"{self.prefix}/bin:{USER_PATH}"} | self.activation

    def select(self, cluster):
        for host in cluster.hosts:
            link = host.path("/usr/bin/mpirun")
            link.unlink(missing_ok=True)
            if self.debian_mpirun:
                link.symlink_to(self.debian_mpirun)


def linking_to(name, headers=None, library="mpi"):
    prefix = f"{PACKAGES}/{name}"
    return ["cc", f"-I{headers or prefix + '/include'}", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib",
            "-Wl,--no-as-needed,--allow-shlib-undefined", f"-l{library}"]


INTEL = f"{PACKAGES}/intel"
MPICH_HEADERS = f"/usr/include/{os.uname().machine}-linux-gnu/mpich"
LAUNCHERS = {launcher.name: launcher for launcher in [
    Launcher("openmpi4", "openmpi4", ["mpicc.openmpi"], "{} slots={}\n", "--hostfile", OPEN_MPI_TCP, "mpirun.openmpi",
             pmi="pmix"),
    Launcher("openmpi5", "openmpi5", linking_to("openmpi5"), "{} slots={}\n", "--hostfile", OPEN_MPI_TCP, pmi="pmix"),
    Launcher("mpich", "mpich", ["mpicc.mpich"], "{}:{}\n", "-f", [], "mpirun.mpich"),
    # Intel's package has no headers, and shares MPICH's ABI.
    Launcher("intel", "intel", linking_to("intel", MPICH_HEADERS), "{}:{}\n", "-machinefile",
             activation={"I_MPI_ROOT": INTEL, "LD_LIBRARY_PATH": f"{INTEL}/lib", "FI_PROVIDER_PATH": f"{INTEL}/lib"}),
    Launcher("mpich5", "mpich", linking_to("mpich5"), "{}:{}\n", "-f"),
    Launcher("mvapich", "mpich", linking_to("mvapich"), "{}:{}\n", "-f"),
]}


def lacking(*packages):
    """Why a test that needs these launchers or packages from conda-forge cannot run, or None."""
    for name in packages:
        if not (name in LAUNCHERS and LAUNCHERS[name].debian_mpirun) and not Path(PACKAGES, name, "conda-meta").exists():
            return f"{name} is not installed; scripts/test installs it where micromamba exists"
    return None


@functools.cache
def compile_c(source, *command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "-x", "c", "-", "-o", f"{folder}/out"], input=source, text=True, check=True)
        return Path(f"{folder}/out").read_bytes()


def alltoall(launcher, *flags):
    return compile_c(Path(__file__).with_name("alltoall.c").read_text(), *LAUNCHERS[launcher].compiler, *flags)


def program_with_calls(launcher, *macros):
    source = Path(__file__).with_name("calls.c").read_text()
    return compile_c(source, *LAUNCHERS[launcher].compiler, *(f"-D{macro}" for macro in macros))


def install_program(cluster, content=None):
    for host in cluster.hosts:
        host.write(cluster.program, content or alltoall(cluster.launcher.name), 0o755)


def launch_line(cluster):
    launcher = cluster.launcher
    return ["mpirun", launcher.hostfile_option, f"{HOME}/hosts", "-n", str(sum(cluster.slots.values())),
            *(cluster.launch_options or launcher.options), *(cluster.command or [cluster.program])]


def launch(cluster, line, seconds=12):
    """Runs a launch line, and tells by its output whether it runs, fails or hangs.

    A broken job can exit with 0, and a good one occasionally hangs at exit.
    """
    ranks = line[line.index("-n") + 1] if "-n" in line else r"\d+"
    result = cluster.type(line).wait(seconds)
    cluster.end_user_processes()
    complete = len(re.findall(rf"all {ranks} ranks exchanged data$", result.out, re.MULTILINE)) == 1
    return "runs" if complete else "hangs" if result.timed_out else "fails", result
