"""Guests of 64-bit Arm, with a root of Debian's packages for it. scripts/build-guest makes their files."""
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cluster import Cluster
from .debian_roots import FOLDER
from .guests import KERNEL_LINE, Guest

BOOT_FILES = FOLDER / "arm-guest"
ROOT = BOOT_FILES / "root"
# What the packages' own scripts would have written, and what makes the guest this host.
FROM_NODE = ("/etc/passwd /etc/group /etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/machine-id /etc/ssh /etc/guest-start "
             "/root/.ssh /opt/app")


def compile_for_arm(source, *flags):
    libraries = ROOT / "usr/lib/aarch64-linux-gnu"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, f"-I{libraries}/openmpi/include", Path(__file__).with_name(source),
                        libraries / "libmpi.so.40", "-Wl,--unresolved-symbols=ignore-in-shared-libs", "-o", f"{folder}/out"],
                       check=True)
        return Path(folder, "out").read_bytes()


class ArmGuest(Guest):
    rails, files, boot_files = [], "/run/guest/root", BOOT_FILES

    def _prepare_files(self):
        self.node.root(f"mkdir -p /opt/app /run/guest/upper /run/guest/work {self.files}; mount -t overlay overlay {self.files} "
                       f"-o lowerdir=/opt/arm,upperdir=/run/guest/upper,workdir=/run/guest/work;"
                       f"cp -a --parents {FROM_NODE} {self.files}; ln -s mpirun.openmpi {self.files}/usr/bin/mpirun")

    def _machine(self):
        # This processor signs return addresses. The architecture's own algorithm for that is slow to emulate.
        return ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off",
                "-append", f"console=ttyAMA0 {KERNEL_LINE}"]


class ArmCluster(Cluster):
    """The head is this machine's kind, and node1 and node2 become guests. What they have in /opt/app goes with them."""

    def __init__(self):
        super().__init__(3, mtu=9000, binds=[(str(ROOT), "/opt/arm")])
        self.guests = [ArmGuest(node, self.head) for node in self.nodes]

    def boot(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(Guest.boot, self.guests))

    def type_on_guest(self, words):
        return self.head.start(["ssh", "node1", shlex.join(map(str, words))])
