"""Faults on the guests with Soft-RoCE. Each plants one, yields variables for the launch, and undoes it."""
import contextlib
from dataclasses import dataclass

from cluster import launchers
from cluster.guests import GuestCluster
from support import finding, loud

RDMA_FAULTS = {}
MPIS = ["openmpi4", "mpich"]
ALL = ["node1", "node2", "node3"]


@dataclass
class RdmaFault:
    planted: object
    code: str
    culprits: list
    outcomes: dict  # by launcher: "runs" over RDMA, runs over "tcp", or "breaks"
    is_curable: bool

    def verify(self, mpi, result):
        account = result.report["findings"], result.report["suggested"]
        assert loud(result) == ([(self.code, self.culprits)] if self.code else []), account
        assert result.status == (self.outcomes[mpi] == "breaks"), account
        assert self.outcomes[mpi] != "tcp" or "fall back to TCP" in finding(result, self.code)["message"], account
        assert bool(result.report["suggested"]["command"]) == self.is_curable, account


@contextlib.contextmanager
def booted_guests():
    with GuestCluster() as cluster:
        for host in cluster.hosts:
            for mpi in MPIS:
                host.write(f"/opt/app/{mpi}", launchers.alltoall(mpi), 0o755)
        cluster.boot()
        yield cluster


def line_for(mpi, variables):
    # UCX 1.13 drops its own datagrams on Soft-RoCE without this.
    variables = {"UCX_UD_ETH_DGID_CHECK": "n"} | variables
    if mpi == "mpich":
        options = [word for pair in variables.items() for word in ("-genv", *pair)]
        return ["mpirun.mpich", "-hosts", ",".join(ALL), "-n", "3", *options, "/opt/app/mpich"]
    options = [word for name, value in variables.items() for word in ("-x", f"{name}={value}")]
    return ["mpirun.openmpi", "--host", ",".join(ALL), "-n", "3", "--mca", "pml", "ucx", "--mca", "pml_ucx_devices", "any",
            *options, "/opt/app/openmpi4"]


def check(cluster, *arguments):
    """The guests are slow, too much so to time a nameserver, and unlike the head in their kernel, clock and processor."""
    return cluster.check("--timeout", "40", "--skip", "system,cpu,dns", *arguments, seconds=400)


def fault(code="", culprits=("node3",), openmpi4="breaks", mpich="breaks", is_curable=False):
    def declare(plant):
        RDMA_FAULTS[plant.__name__] = RdmaFault(contextlib.contextmanager(plant), code, list(culprits),
                                                {"openmpi4": openmpi4, "mpich": mpich}, is_curable)
    return declare


harmless = fault(openmpi4="runs", mpich="runs")


@contextlib.contextmanager
def changed(hosts, change, undo):
    try:
        for host in hosts:
            host.root(change)
        yield
    finally:
        for host in hosts:
            host.root(undo)


def in_switch(cluster, rule):
    chain = "add table bridge test; add chain bridge test pass { type filter hook forward priority 0; }"
    return changed([cluster.switch], f"nft '{chain}; add rule bridge test pass {rule}'", "nft delete table bridge test")


def second_port(guests):
    return changed(guests, "rdma link add rxe1 type rxe netdev eth2; chmod 666 /dev/infiniband/*", "rdma link delete rxe1")


@harmless
def healthy(cluster):
    yield {}


@fault("rdma.blocked")
def switch_drops_roce(cluster):
    with in_switch(cluster, "ip daddr 10.88.0.13 udp dport 4791 drop"):
        yield {}


@fault("rdma.blocked", ALL)
def switch_drops_all_roce(cluster):
    with in_switch(cluster, "udp dport 4791 drop"):
        yield {}


@fault("rdma.large-packets-lost")
def switch_port_has_small_mtu(cluster):
    port = cluster["node3"].ports["eth1"]
    with changed([cluster.switch], f"ip link set {port} mtu 1500", f"ip link set {port} mtu 9000"):
        yield {}


@fault("rdma.isolated-rail", ALL, is_curable=True)
def second_port_isolated(cluster):
    with in_switch(cluster, "arp daddr ip 10.99.0.0/24 drop"), second_port(cluster.guests):
        for guest in cluster.guests:
            guest.root("ip neighbour flush dev eth2")
        yield {}


@fault("rdma.blocked", is_curable=True)
def second_port_blocked_on_one_host(cluster):
    with in_switch(cluster, "ip daddr 10.99.0.13 udp dport 4791 drop"), second_port(cluster.guests):
        yield {}


@fault("rdma.port-down")
def port_down(cluster):
    with changed(cluster.guests[2:], "ip link set eth1 down", "ip link set eth1 up"):
        yield {}


def memlock(size):
    limit = "prlimit --pid $(cat /run/sshd.pid) --memlock={}:unlimited"
    return limit.format(size), limit.format("unlimited")


@fault("limits.locked-memory")
def memlock_of_64_kib(cluster):
    with changed(cluster.guests[2:], *memlock(64 << 10)):
        yield {}


@fault("limits.locked-memory")
def memlock_of_8_mib(cluster):
    with changed(cluster.guests[2:], *memlock(8 << 20)):
        yield {}


@fault("rdma.unusable", mpich="tcp")
def device_file_unreadable(cluster):
    with changed(cluster.guests[2:], "chmod 600 /dev/infiniband/uverbs0", "chmod 666 /dev/infiniband/uverbs0"):
        yield {}


@fault("rdma.unusable", mpich="tcp")
def provider_missing(cluster):
    with changed(cluster.guests[2:], "mv /etc/libibverbs.d/rxe.driver /root", "mv /root/rxe.driver /etc/libibverbs.d"):
        yield {}


@fault("rdma.bad-setting", ALL, mpich="tcp")
def gid_index_is_empty(cluster):
    yield {"UCX_IB_GID_INDEX": "7"}


@fault("rdma.bad-setting", ALL, is_curable=True)
def device_is_absent(cluster):
    yield {"UCX_NET_DEVICES": "mlx5_0:1"}


@fault("fabric.mtu-mismatch", openmpi4="runs", mpich="runs")
def active_mtus_differ(cluster):
    with changed(cluster.guests[2:], "ip link set eth1 mtu 1500", "ip link set eth1 mtu 9000"):
        yield {}


@harmless
def second_port_left_out(cluster):
    with second_port(cluster.guests[2:]):
        yield {"UCX_NET_DEVICES": "rxe0:1"}


@harmless
def two_rails_separate_by_design(cluster):
    with second_port(cluster.guests):
        yield {}


@harmless
def link_with_delay(cluster):
    with changed(cluster.guests[2:], "tc qdisc add dev eth1 root netem delay 50ms", "tc qdisc delete dev eth1 root"):
        yield {}
