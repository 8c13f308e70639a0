"""A node image laid out as OpenHPC's: an rpm database, and two real MPIs that only modulefiles lead to."""
import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import launchers
from .cluster import PROGRAM
from .images import copy_into, libraries_of
from .launchers import PACKAGES

PUBLIC = "/opt/ohpc/pub"
OPEN_MPI = f"{PUBLIC}/mpi/openmpi5-gnu13/5.0.11"
MPICH = f"{PUBLIC}/mpi/mpich-ucx-gnu13/5.0.2"
UCX = f"{PUBLIC}/mpi/ucx-ohpc/1.22.0"
COMPILER = f"{PUBLIC}/compiler/gcc/13.2.0"
MODULE_FOLDER = f"{PUBLIC}/modulefiles"

MODULEFILES = {
    f"{MODULE_FOLDER}/gnu13/13.2.0": f"""#%Module1.0
set version 13.2.0
prepend-path LD_LIBRARY_PATH {PUBLIC}/compiler/gcc/$version/lib64
prepend-path MODULEPATH {PUBLIC}/moduledeps/gnu13
family "compiler"
""",
    f"{MODULE_FOLDER}/ucx/1.22.0": f"#%Module1.0\nprepend-path LD_LIBRARY_PATH {UCX}/lib\n",
    f"{PUBLIC}/moduledeps/gnu13/openmpi5/5.0.11": f"""#%Module1.0
set root {OPEN_MPI}
setenv OPAL_PREFIX $root
setenv PRTE_PREFIX $root
setenv PMIX_PREFIX $root
prepend-path PATH ${{root}}/bin
prepend-path LD_LIBRARY_PATH $root/lib
depends-on ucx
family "MPI"
""",
    f"{PUBLIC}/moduledeps/gnu13/mpich/5.0.2": f"""#%Module1.0
prepend-path PATH {MPICH}/bin
prepend-path LD_LIBRARY_PATH {MPICH}/lib
module load ucx
family "MPI"
"""}

# Each host of a launch is this one image under another name.
AGENT = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
exec unshare --uts sh -c "hostname $host; $*"
"""
PACKAGE = """Name: {}
Version: {}
Release: 1.el9
Summary: a package
License: MIT
BuildArch: noarch
%description
%files
"""
PARTS = {
    "openmpi5": (OPEN_MPI, "bin/mpirun bin/mpiexec bin/prte bin/prterun bin/prted bin/ompi_info lib/libmpi.so.40 lib/openmpi "
                           "lib/pmix share/openmpi share/prte share/pmix etc/openmpi-mca-params.conf"),
    "mpich5": (MPICH, "bin/mpirun bin/mpiexec bin/mpiexec.hydra bin/hydra_pmi_proxy lib/libmpi.so.12")}


def install_rpms(database, versions):
    """Has the real rpm enter these packages, which hold no files, into a database."""
    with tempfile.TemporaryDirectory() as folder:
        for name, version in versions.items():
            Path(folder, "spec").write_text(PACKAGE.format(name, version))
            subprocess.run(["rpmbuild", "--quiet", "-bb", "--define", f"_topdir {folder}", "--dbpath", f"{folder}/db",
                            f"{folder}/spec"], check=True, capture_output=True)
        subprocess.run(["rpm", "--dbpath", database, "--install", "--justdb", "--nodeps",
                        *Path(folder).glob("RPMS/noarch/*.rpm")], check=True, capture_output=True)


def home_of(library, prefix):
    """As in OpenHPC, UCX and the compiler's libraries have modules of their own."""
    if library.startswith(("libucp", "libucs", "libuct", "libucm")):
        return f"{UCX}/lib"
    return f"{COMPILER}/lib64" if library.startswith(("libstdc++", "libgcc_s", "libgomp")) else f"{prefix}/lib"


def copy_mpi(name, root):
    prefix, parts = PARTS[name]
    source = Path(PACKAGES, name)
    for part in parts.split():
        target = Path(f"{root}{prefix}/{part}")
        target.parent.mkdir(parents=True, exist_ok=True)
        if (source / part).is_dir():
            shutil.copytree(source / part, target)
        else:
            shutil.copy(source / part, target, follow_symlinks=not part.startswith("bin/"))
    for library in map(Path, libraries_of([source / part for part in parts.split()] + list(source.glob("lib/pmix/*.so")))):
        if str(library).startswith(str(source)):
            Path(f"{root}{home_of(library.name, prefix)}").mkdir(parents=True, exist_ok=True)
            shutil.copy(library, f"{root}{home_of(library.name, prefix)}")
        else:
            copy_into(root, library)
    # Without the path of the original MPI, as a site's programs find theirs by the module.
    flags = [word for word in launchers.LAUNCHERS[name].compiler if "-rpath" not in word]
    program = root / "usr/local/bin" / f"alltoall.{name}"
    program.write_bytes(launchers.compile_c(Path(__file__).with_name("alltoall.c").read_text(), *flags))
    program.chmod(0o755)


def build(root):
    for folder in ("usr/bin", "usr/lib", "usr/lib64", "usr/local/bin", "etc/profile.d", "dev", "proc", "sys", "tmp", "root"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    for folder in ("bin", "lib", "lib64"):
        (root / folder).symlink_to(f"usr/{folder}")
    tools = [f"/usr/bin/{name}" for name in ("sh", "env", "getent", "unshare", "hostname", "ssh")] + ["/usr/sbin/sshd"]
    for path in [*tools, *libraries_of(tools)]:
        copy_into(root, path)
    for name in PARTS:
        copy_mpi(name, root)
    files = MODULEFILES | {
        "/etc/os-release": 'NAME="Rocky Linux"\nVERSION_ID="9.4"\nPRETTY_NAME="Rocky Linux 9.4 (Blue Onyx)"\n',
        "/etc/profile.d/lmod.sh": f"export MODULEPATH={MODULE_FOLDER}\n", "/etc/passwd": "root:x:0:0::/root:/bin/sh\n",
        "/etc/hosts": "127.0.0.1 localhost\n10.77.0.1 head\n10.77.0.50 one\n10.77.0.51 two\n", "/usr/local/bin/agent": AGENT}
    for path, content in files.items():
        Path(f"{root}{path}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"{root}{path}").write_text(content)
    (root / "usr/local/bin/agent").chmod(0o755)
    install_rpms(root / "var/lib/rpm", {"slurm-slurmd-ohpc": "23.11.6", "lustre-client": "2.15.4", "lmod-ohpc": "8.7.37"})


def folder():
    """Made once, and kept beside the build."""
    root = PROGRAM.parent / "open-hpc-image"
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    with open(f"{root}.lock", "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if Path(lock.name).read_text() != recipe or not root.exists():
            lock.truncate(0)
            shutil.rmtree(root, ignore_errors=True)
            build(root)
            lock.write(recipe)
    return root
