"""A cluster whose nodes are qemu guests with Soft-RoCE, under software emulation.

Each guest runs inside one node of an ordinary cluster: it boots from that node's files, and takes over its
addresses and switch ports. The head stays a namespace, and so is a login node without RDMA.
"""
import os
import re
import shlex
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cluster import Cluster
from .host import HOME, USER, wait_until
from .launchers import PACKAGES

BOOT_FILES = Path(PACKAGES, "guest")
# Beside eth0 for ssh: the device, its subnet and the switch's bridge.
RAILS = [("eth1", "10.88.0", "roce"), ("eth2", "10.99.0", "spare")]
KERNEL_LINE = "quiet panic=-1 net.ifnames=0 mitigations=off cryptomgr.notests norandmaps init_on_alloc=0"


def lacks_boot_files():
    return None if (BOOT_FILES / "initramfs").exists() else "the guests have no kernel; scripts/test installs one on x86-64"


def tsc_khz():
    """Left to measure it, a guest on a busy machine gets a clock that runs many times too fast."""
    return round(float(re.search(r"bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text())[1]) * 500)


class Guest:
    rails, files, boot_files = RAILS, "/", BOOT_FILES  # `files` is the node's folder that becomes the guest's root

    def __init__(self, node, head):
        self.name, self.ports, self.node, self.head = node.name, node.ports, node, head
        self.devices = ["eth0", *(device for device, _, _ in self.rails)]

    def boot(self):
        node = self.node
        node.stop_sshd()
        node.write("/root/.ssh/authorized_keys", self.head.read("/run/user_key.pub"))
        node.write("/root/.bashrc", "")
        node.write("/etc/guest-start", self._start_script(), 0o755)
        self._prepare_files()
        node.path("/dev/net").mkdir()
        os.mknod(node.path("/dev/net/tun"), stat.S_IFCHR | 0o600, os.makedev(10, 200))
        cards = []
        for number, device in enumerate(self.devices):
            node.root(f"ip address flush dev {device}; ip link add br{number} mtu 9000 up type bridge;"
                      f"ip tuntap add tap{number} mode tap; ip link set tap{number} mtu 9000 master br{number} up;"
                      f"ip link set {device} master br{number}")
            cards += ["-netdev", f"tap,id=net{number},ifname=tap{number},script=no,downscript=no",
                      "-device", f"virtio-net-pci,netdev=net{number},romfile=,mac=52:54:00:00:0{number}:{self._last_byte():02x}"]
        node.start([*self._machine(), "-accel", "tcg,tb-size=256", "-m", "768", "-nodefaults", "-display", "none", "-no-reboot",
                    "-serial", "file:/run/console", "-kernel", self.boot_files / "kernel",
                    "-initrd", self.boot_files / "initramfs", *cards,
                    "-virtfs", f"local,path={self.files},mount_tag=root,security_model=none,readonly=on,multidevs=remap",
                    "-virtfs", f"local,path={HOME},mount_tag=home,security_model=passthrough"], user="root", cwd="/")
        wait_until(lambda: "guest is ready" in self._console(), lambda: f"{self.name} to boot: {self._console()}", 300)
        self.head.root([*self._ssh(), "-fNM", self.name])

    def _prepare_files(self):
        pass

    def _machine(self):
        return ["qemu-system-x86_64", "-cpu", "Nehalem,+rdrand",
                "-append", f"console=ttyS0 {KERNEL_LINE} no_timer_check tsc=reliable tsc_early_khz={tsc_khz()}"]

    def _last_byte(self):
        return int(self.node.address.split(".")[3])

    def _console(self):
        return self.node.read("/run/console") if self.node.path("/run/console").exists() else ""

    def _start_script(self):
        subnets = ["10.77.0", *(subnet for _, subnet, _ in self.rails)]
        links = [f"ip link set {device} mtu 9000 up; ip address add {subnet}.{self._last_byte()}/24 dev {device}"
                 for device, subnet in zip(self.devices, subnets)]
        return "\n".join(["#!/bin/sh -e", "export PATH=/usr/sbin:/usr/bin", f"hostname {self.name}", "ip link set lo up", *links,
                          f"mkdir -p {HOME} /run/sshd", f"mount -t 9p -o trans=virtio,msize=512000,cache=mmap home {HOME}",
                          *["rdma link add rxe0 type rxe netdev eth1", "chmod 666 /dev/infiniband/*"] * bool(self.rails),
                          "prlimit --memlock=unlimited /usr/sbin/sshd", "until [ -s /run/sshd.pid ]; do sleep 0.1; done",
                          "echo guest is ready", "while :; do sleep 1000; done", ""])

    def _ssh(self):
        return ["ssh", "-i", "/run/user_key", "-o", f"UserKnownHostsFile={HOME}/.ssh/known_hosts", "-S", f"/run/{self.name}.mux"]

    def root(self, command):
        return self.head.root([*self._ssh(), self.name, "sh -ec " + shlex.quote(command)])

    def rdma_packets(self):
        return int(self.root("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts"))


class GuestCluster(Cluster):
    """Every guest has rxe0 on eth1. The hostfile lists the guests alone."""

    def __init__(self, guests=3):
        super().__init__(guests + 1, mtu=9000)
        try:
            for device, subnet, bridge in RAILS:
                self.add_network(subnet, self.nodes, bridge, device)
            self.guests = [Guest(node, self.head) for node in self.nodes]
        except BaseException:
            self.close()
            raise

    def boot(self):
        """Whatever was written to a node until now is in its guest."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(Guest.boot, self.guests))

    def end_user_processes(self):
        super().end_user_processes()
        for guest in self.guests:
            guest.root(f"kill -KILL $(ps -o pid= -u {USER}) 2>/dev/null || true")
