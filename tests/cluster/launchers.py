"""The real launchers, and a small all-to-all program to try them with."""
import functools
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from .debian_roots import DEBIAN_13, UNSTABLE, DebianRoot
from .host import HOME

# Where scripts/test installs what Debian lacks. It must be on the root file system, which the hosts overlay.
PACKAGES = os.environ.get("CLUSTERCHECK_PACKAGES", "/opt/clustercheck-tests")
USER_PATH = "/usr/local/bin:/usr/bin:/bin"
OPEN_MPI_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
MARKER_SOURCE = Path(__file__).with_name("marker.c").read_text()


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
    root: DebianRoot = None  # of the system that has it, if that is another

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
OF_OTHER_SYSTEMS = {launcher.name: launcher for launcher in [
    replace(LAUNCHERS["openmpi4"], name="debian13-openmpi", kind="openmpi5", root=DEBIAN_13),
    replace(LAUNCHERS["mpich"], name="debian13-mpich", root=DEBIAN_13),
    replace(LAUNCHERS["openmpi4"], name="unstable-openmpi", kind="openmpi5", root=UNSTABLE),
]}


def named(name):
    return (LAUNCHERS | OF_OTHER_SYSTEMS)[name]


def lacking(*packages):
    """Why a test that needs these launchers or packages from conda-forge cannot run, or None."""
    for name in packages:
        is_debians = name in OF_OTHER_SYSTEMS or (name in LAUNCHERS and LAUNCHERS[name].debian_mpirun)
        if not is_debians and not Path(PACKAGES, name, "conda-meta").exists():
            return f"{name} is not installed; scripts/test installs it where micromamba exists"
    return None


@functools.cache
def compile_c(source, *command, root=None):
    top = root.folder() if root else Path("/")
    with tempfile.TemporaryDirectory(dir=top / "tmp" if root else None) as folder:
        output = Path(folder, "out")
        subprocess.run([*["chroot", top] * bool(root), *command, "-x", "c", "-", "-o", "/" / output.relative_to(top)],
                       input=source, text=True, check=True)
        return output.read_bytes()


def compile_for(launcher, source, *flags):
    return compile_c(Path(__file__).with_name(source).read_text(), *named(launcher).compiler, *flags, root=named(launcher).root)


def alltoall(launcher, *flags):
    return compile_for(launcher, "alltoall.c", *flags)


def marking_library():
    return compile_c(MARKER_SOURCE, "cc", "-shared", "-fPIC")


def marking_program(*flags):
    return compile_c(MARKER_SOURCE, "cc", "-DPROGRAM", *flags)


def program_with_calls(launcher, *macros):
    return compile_for(launcher, "calls.c", *(f"-D{macro}" for macro in macros))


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
