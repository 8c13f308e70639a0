"""Container images, each with one MPI and the all-to-all program, made from this machine's own files.

As a command, it builds those that are missing. That must happen while no cluster is up.
"""
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from . import launchers
from .launchers import PACKAGES

APPTAINER = f"{PACKAGES}/apptainer/bin"
PROGRAM = "/app/alltoall"  # exists only inside the images
LIBRARIES = f"/usr/lib/{os.uname().machine}-linux-gnu"
# What each MPI opens while it runs. The loader names the rest.
PLUG_INS = {
    "openmpi4": [f"{LIBRARIES}/openmpi/lib/openmpi3", f"{LIBRARIES}/pmix2/lib/pmix", f"{LIBRARIES}/pmix2/share",
                 "/usr/share/openmpi", "/etc/openmpi"],
    "openmpi5": [f"{PACKAGES}/openmpi5/{part}" for part in ("etc", "share/openmpi", "share/pmix", "lib/pmix")],
    "mpich": [f"{LIBRARIES}/ucx"],
}
RECIPE = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("images.py", "alltoall.c")))
FOLDER = Path(PACKAGES, "images", RECIPE.hexdigest()[:8])


def folder_of(mpi):
    return f"{FOLDER}/{mpi}"


def sif_of(mpi):
    return f"{FOLDER}/{mpi}.sif"


def copy_into(root, path):
    target = Path(f"{root}{os.path.normpath(path)}")
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(path).is_dir():
        shutil.copytree(path, target, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    elif Path(path).exists():
        shutil.copy(path, target)


def libraries_of(files):
    listing = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    return set(re.findall(r"^\s+(?:\S+ => )?(/\S+) \(", listing, re.MULTILINE))


def build_folder(mpi, root):
    for folder in ("usr/bin", "usr/lib", "usr/lib64", "app", "etc", "dev", "proc", "sys", "tmp", "var/tmp", "home/mpi", "mnt"):
        (root / folder).mkdir(parents=True)
    for folder in ("bin", "lib", "lib64"):
        (root / folder).symlink_to(f"usr/{folder}")
    for name in ("passwd", "group", "hosts", "resolv.conf"):
        (root / "etc" / name).touch()
    program = Path(f"{root}{PROGRAM}")
    program.write_bytes(launchers.alltoall(mpi))
    program.chmod(0o755)
    # Apptainer's --fakeroot needs the last four.
    tools = ["/usr/bin/sh", "/usr/bin/env", "/usr/bin/sleep", "/usr/bin/getopt", "/usr/bin/cat", "/usr/bin/cut", "/usr/bin/sed"]
    plug_ins = [file for folder in PLUG_INS[mpi] for file in Path(folder).rglob("*.so*")]
    for path in [*tools, *PLUG_INS[mpi], *libraries_of([program, *tools, *plug_ins])]:
        copy_into(root, path)


def build_missing():
    for mpi in PLUG_INS:
        if Path(sif_of(mpi)).exists() or launchers.lacking(mpi, "apptainer"):
            continue
        shutil.rmtree(folder_of(mpi), ignore_errors=True)
        build_folder(mpi, Path(folder_of(mpi)))
        subprocess.run([f"{APPTAINER}/apptainer", "--silent", "build", "--mksquashfs-args", "-comp lz4", sif_of(mpi),
                        folder_of(mpi)], check=True, env={"PATH": f"{APPTAINER}:{launchers.USER_PATH}"})


def install_apptainer(cluster):
    for host in cluster.hosts:
        for name in ("apptainer", "singularity", "run-singularity", "squashfuse_ll"):
            host.path(f"/usr/local/bin/{name}").symlink_to(f"{APPTAINER}/{name}")


if __name__ == "__main__":
    os.umask(0o022)
    build_missing()
