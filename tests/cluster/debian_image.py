"""A real root from debootstrap, with Open MPI 4, OpenSSH and Lmod."""
import fcntl
import subprocess
from pathlib import Path

from .cluster import PROGRAM

INSTALL = """printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d; apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Options::=--force-unsafe-io install --no-install-recommends \\
  openmpi-bin openssh-server openssh-client lmod
apt-get clean; rm /etc/ssh/ssh_host_*"""


def build(root):
    subprocess.run(["rm", "-rf", root], check=True)
    release = subprocess.check_output(". /etc/os-release; echo $VERSION_CODENAME", shell=True, text=True).strip()
    components = "main,universe" if "ubuntu" in Path("/etc/os-release").read_text().lower() else "main"
    subprocess.run(["debootstrap", "--variant=minbase", f"--components={components}", release, root], check=True,
                   stdout=subprocess.DEVNULL)
    subprocess.run(["chroot", root, "sh", "-ec", INSTALL], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    (root / "complete").write_text(INSTALL)


def folder():
    """Made once, and kept beside the build."""
    root = PROGRAM.parent / "node-image"
    with open(f"{root}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "complete").exists() or (root / "complete").read_text() != INSTALL:
            build(root)
    return root
