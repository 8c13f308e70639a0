"""The test cluster: a switch, a head and nodes, each in namespaces of its own."""
import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from . import launchers
from .host import HOME, UID, USER, Host, wait_until

PROGRAM = Path(os.environ.get("CLUSTERCHECK", Path(__file__).parents[2] / "build/clustercheck"))
GATEWAY, GATEWAY6 = "10.77.0.254", "fd77::254"


def unavailable():
    """Why no cluster can be made here, or None."""
    if os.geteuid() != 0:
        return "the cluster tests need root"
    trial = subprocess.run(["unshare", "--pid", "--net", "--mount", "--fork", "true"], capture_output=True, text=True)
    return None if trial.returncode == 0 else f"namespaces are not available: {trial.stderr.strip()}"


def neighbour_limit():
    """Namespaces share one neighbour table, so hosts that all talk need this many entries."""
    return int(Path("/proc/sys/net/ipv4/neigh/default/gc_thresh3").read_text())


@functools.cache
def key_pair(owner):
    """All clusters of one test process use the same keys, which saves a run of ssh-keygen for every host."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", owner, "-f", f"{folder}/key"], check=True)
        return Path(folder, "key").read_text(), Path(folder, "key.pub").read_text()


def write_key(host, path, owner):
    private, public = key_pair(owner)
    host.write(path, private, 0o600)
    host.write(f"{path}.pub", public)


class Cluster:
    """Hosts on 10.77.0.0/24 with no default route, a shared home, and the user's logins set up.

    The first name is the head. Only the head has clustercheck, and `hosts` in the home lists them all. The hosts have
    this machine's files, unless the launcher is one of another system.
    """

    def __init__(self, names=4, launcher="openmpi4", mtu=1500, shared_home=True, binds=()):
        if isinstance(names, int):
            names = ["head"] + [f"node{number}" for number in range(1, names)]
        self.launcher = launchers.named(launcher)
        self.env, self.cwd, self.mtu = dict(self.launcher.env), HOME, mtu
        self.launch_options, self.program, self.user = [], "/opt/app/alltoall", USER
        self.stack_limit = None  # of the user's shell on the head
        self.command = []  # what the launch line starts, where that is more than the program
        self.bridges, self.ports = set(), 0
        self.init = subprocess.Popen(
            ["unshare", "--pid", "--net", "--mount", "--uts", "--ipc", "--fork", sys.executable, "-S",
             Path(__file__).with_name("namespaces.py")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            start_new_session=True)
        try:
            self.switch = Host("switch", int(self.init.stdout.readline()), GATEWAY)
            self._build(names, shared_home, list(binds))
        except BaseException:
            self.close()
            raise

    def _build(self, names, shared_home, binds):
        self.switch.root("mkdir /mnt/home; ip link set lo up")
        binds += [("/mnt/home", HOME)] * shared_home
        self.hosts = [self._new_host(name, f"10.77.0.{index + 1 + 9 * (index > 0)}", binds)
                      for index, name in enumerate(names)]
        self.head, self.nodes = self.hosts[0], self.hosts[1:]
        table = "".join(f"{host.address} {host.name}\n" for host in self.hosts)
        for number, host in enumerate(self.hosts):
            self.connect(host, "eth0", f"{host.address}/24", "lan")
            host.write("/etc/hosts", "127.0.0.1 localhost\n" + table)
            for file in host.path("/etc/ssh").glob("ssh_host_*"):
                file.unlink()
            write_key(host, "/etc/ssh/ssh_host_ed25519_key", f"host{number}")
            host.start_sshd()
        self.switch.write("/mnt/dns-names", table)
        self.switch.root(f"ip address add {GATEWAY}/24 dev lan; dnsmasq --conf-file=/dev/null --no-resolv --no-hosts "
                         "--addn-hosts=/mnt/dns-names --local=/#/ --domain-needed --pid-file=/mnt/dnsmasq.pid --user=root")
        self.head.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
        self.launcher.select(self)
        write_key(self.head, "/run/user_key", "user")
        for host in [self.head] if shared_home else self.hosts:
            host.write(f"{HOME}/.ssh/authorized_keys", self.head.read("/run/user_key.pub"))
            host.write(f"{HOME}/.ssh/id_ed25519", self.head.read("/run/user_key"), 0o600)
            host.path(HOME).chmod(0o755)
            self.trust_keys(host)
        self.list_hosts(names)

    def _new_host(self, name, address, binds):
        root = str(self.launcher.root.folder()) if self.launcher.root else "/"
        print(json.dumps({"name": name, "root": root, "binds": binds}), file=self.init.stdin, flush=True)
        host = Host(name, int(self.init.stdout.readline()), address)
        host.append("/etc/passwd", f"{USER}:*:{UID}:{UID}::{HOME}:/bin/bash\n")
        host.append("/etc/group", f"{USER}:x:{UID}:\n")
        host.write("/etc/machine-id", uuid.uuid4().hex + "\n")
        host.write("/etc/resolv.conf", f"nameserver {GATEWAY}\n")
        host.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n")
        host.write("/etc/ssh/ssh_config", "")  # OpenSSH's defaults, whatever this machine sets
        shutil.rmtree(host.path("/etc/clustercheck"), ignore_errors=True)
        return host

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.init.stdin.close()
        self.init.stdout.close()
        self.init.wait()

    def __getitem__(self, name):
        return next(host for host in self.hosts if host.name == name)

    def connect(self, host, device, address, bridge):
        """Plugs a new interface into one of the switch's bridges."""
        self.ports += 1
        port = f"port{self.ports}"
        # Without the limit on segments, a veth passes packets of any size.
        sizes = f"mtu {self.mtu}" + " gso_max_segs 1" * (self.mtu != 1500)
        # A bridge without an address borrows a port's, and unplugging that port cuts all hosts off from the name server.
        own_address = f"02:00:00:00:ff:{len(self.bridges):02x}"
        steps = [] if bridge in self.bridges else [f"link add {bridge} address {own_address} mtu {self.mtu} up type bridge"]
        self.bridges.add(bridge)
        steps += [f"link add {port} {sizes} type veth peer name {device} {sizes} netns {host.pid}",
                  f"link set {port} master {bridge} up"]
        # Only the network namespace is entered, so that the host's process id keeps its meaning.
        subprocess.run(["nsenter", "-t", str(self.switch.pid), "-n", "ip", "-batch", "-"], check=True, text=True,
                       input="\n".join(steps))
        host.root(["ip", "-batch", "-"], f"link set lo up\naddress add {address} dev {device}\nlink set {device} up\n")
        host.ports[device] = port

    def settle(self):
        """Waits until the kernel shows each link's true state, which can take a second."""
        def settled(host):
            links = [link for link in host.path("/sys/class/net").iterdir() if link.name in host.ports]
            return all(((link / "operstate").read_text() == "up\n") == ((link / "carrier").read_text() == "1\n")
                       and (link / "operstate").read_text() != "unknown\n"
                       for link in links if int((link / "flags").read_text(), 16) & 1)
        wait_until(lambda: all(map(settled, self.hosts)), "the links to settle")

    def add_network(self, subnet, hosts=None, bridge="second", device="eth1"):
        for host in hosts or self.hosts:
            self.connect(host, device, f"{subnet}.{host.address.split('.')[3]}/24", bridge)

    def add_ipv6(self, named=True, prefix="fd77:"):
        """Gives each host's eth0 an IPv6 address too, and with `named` lists that in /etc/hosts."""
        for host in self.hosts:
            host.address6 = f"{prefix}:{host.address.split('.')[3]}"
            host.root(f"ip address add {host.address6}/64 dev eth0 nodad")
            host.start_sshd()
        self.await_ipv6()
        for host in self.hosts if named else []:
            host.append("/etc/hosts", "".join(f"{one.address6} {one.name}\n" for one in self.hosts))

    def await_ipv6(self):
        """A new link's own link-local address cannot be bound for a second or two, and libfabric fails on that."""
        wait_until(lambda: not any(host.root("ip -6 address show tentative") for host in self.hosts), "IPv6 addresses")

    def use_only_ipv6(self):
        self.add_ipv6(named=False)
        table = "".join(f"{host.address6} {host.name}\n" for host in self.hosts)
        self.switch.root(f"ip address add {GATEWAY6}/64 dev lan nodad")
        self.serve_names(table)
        for host in self.hosts:
            host.root("ip -4 address flush dev eth0")
            host.write("/etc/hosts", "127.0.0.1 localhost\n::1 localhost\n" + table)
            host.write("/etc/resolv.conf", f"nameserver {GATEWAY6}\n")

    def order_devices(self, host, spare_first):
        """Renames eth1 until sysfs lists it before or after eth0. UCX goes by that order, which is
        otherwise a matter of chance in each new namespace."""
        name = "eth1"
        for number in itertools.count(2):
            listed = os.listdir(host.path("/sys/class/net"))
            if (listed.index(name) < listed.index("eth0")) == spare_first:
                break
            host.root(f"ip link set {name} down; ip link set {name} name eth{number} up")
            name = f"eth{number}"
        host.ports[name] = host.ports.pop("eth1")

    def add_docker0(self, running):
        for host in self.hosts:
            host.root("ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0;"
                      "ip link add inside type veth peer name container; ip link set inside master docker0 up;"
                      + "ip link set container up" * running)
            host.ports["docker0"] = None

    def add_default_routes(self):
        """To a gateway that forwards nothing."""
        for host in self.hosts:
            host.root(f"ip route add default via {GATEWAY}")

    def forget_name(self, name, hosts=None):
        """Removes a name from /etc/hosts, and from DNS if it is to go everywhere."""
        line = f"{self[name].address} {name}\n"
        for host in hosts or self.hosts:
            host.replace("/etc/hosts", line, "")
        if hosts is None:
            self.serve_names(self.switch.read("/mnt/dns-names").replace(line, ""))

    def serve_names(self, table):
        self.switch.write("/mnt/dns-names", table)
        self.switch.root("kill -HUP $(cat /mnt/dnsmasq.pid)")

    def trust_keys(self, host=None, path=f"{HOME}/.ssh/known_hosts"):
        (host or self.head).write(path, "".join(f"{one.name},{one.address} {one.host_key}\n" for one in self.hosts))

    def list_hosts(self, names, slots=None):
        self.slots = {name: (slots or {}).get(name, 1) for name in names}
        self.head.write(f"{HOME}/hosts", "".join(self.launcher.line.format(*entry) for entry in self.slots.items()))

    def start(self, *arguments, env=None, **options):
        return self.type(["clustercheck", *arguments], env, **options)

    def type(self, words, env=None, **options):
        """Starts a command as the user would in a shell on the head."""
        self.settle()
        limits = ["prlimit", f"--stack={self.stack_limit}"] if self.stack_limit else []
        return self.head.start([*limits, *words], env=self.env | (env or {}), **{"cwd": self.cwd, "user": self.user} | options)

    def run(self, *arguments, seconds=120, **options):
        return self.start(*arguments, **options).wait(seconds)

    def check(self, *arguments, **options):
        """Runs clustercheck for a JSON report, on the hostfile unless told otherwise."""
        return self.run("--format", "json", *(arguments or [f"{HOME}/hosts"]), **options)

    def await_no_leftovers(self):
        wait_until(lambda: not any(host.processes() for host in self.hosts), "the user's processes to end", 10)

    def end_user_processes(self):
        for host in self.hosts:
            host.kill(host.processes())
