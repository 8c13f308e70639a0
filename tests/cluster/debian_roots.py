"""Real roots from debootstrap. Each is made once, and kept beside the build."""
import fcntl
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "build/roots"
NO_SERVICES = "printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d"
# Unstable's index expires within a week, and a snapshot of it serves the tests as well. Its signature is still checked.
TAKE_SNAPSHOTS = "echo 'Acquire::Check-Valid-Until false;' > /etc/apt/apt.conf.d/snapshots"
INSTALL = """apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Options::=--force-unsafe-io install --no-install-recommends {}
apt-get clean; rm -f /etc/ssh/ssh_host_* /etc/machine-id /var/lib/dbus/machine-id"""


@dataclass(frozen=True)
class DebianRoot:
    name: str
    release: str
    packages: str = ""

    def folder(self):
        root, recipe = FOLDER / self.name, f"{self.release} {self.packages}"
        FOLDER.mkdir(exist_ok=True)
        with open(f"{root}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (root / "complete").exists() or (root / "complete").read_text() != recipe:
                subprocess.run(["rm", "-rf", "--one-file-system", root], check=True)
                self.build(root)
                (root / "complete").write_text(recipe)
        return root

    def build(self, root):
        components = "main,universe" if self.release == THIS_SYSTEM.get("UBUNTU_CODENAME") else "main"
        subprocess.run(["debootstrap", "--variant=minbase", f"--components={components}", self.release, root], check=True,
                       stdout=subprocess.DEVNULL)
        steps = [NO_SERVICES, *[TAKE_SNAPSHOTS] * (self.release == "sid"), *[INSTALL.format(self.packages)] * bool(self.packages)]
        # The mount ends with the command.
        subprocess.run(["unshare", f"--root={root}", "--mount-proc", "--pid", "--fork", "sh", "-ec", "\n".join(steps)],
                       check=True, stdout=subprocess.DEVNULL)


THIS_SYSTEM = dict(re.findall(r"^(\w+)=(.*)", Path("/etc/os-release").read_text(), re.MULTILINE))
CLUSTER_PACKAGES = ("openssh-server openssh-client iproute2 nftables procps gcc libc6-dev openmpi-bin libopenmpi-dev mpich "
                    "libmpich-dev numactl zsh slurmctld slurmd slurm-client munge")

NODE_IMAGE = DebianRoot("node-image", THIS_SYSTEM.get("VERSION_CODENAME"), "openmpi-bin openssh-server openssh-client lmod")
BARE_DEBIAN_13 = DebianRoot("bare-debian13", "trixie")
DEBIAN_13 = DebianRoot("debian13", "trixie", CLUSTER_PACKAGES + " rust-coreutils")
UNSTABLE = DebianRoot("unstable", "sid", CLUSTER_PACKAGES)
