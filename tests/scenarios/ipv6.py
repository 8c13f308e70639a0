"""Clusters that have IPv6, alone or beside IPv4."""
from .scenario import nodes, scenario

EVERYONE = "head " + nodes(1, 3)


def block(host, family, how="reject with tcp reset"):
    host.firewall("tcp dport 22 accept", f"meta nfproto {family} meta l4proto tcp {how}")


def add_ipv6_network(cluster, odd_host=None):
    """A second network that has no IPv4. `odd_host` is plugged into the wrong switch."""
    for host in cluster.hosts:
        address = f"fd88::{host.address.split('.')[3]}/64 nodad"
        cluster.connect(host, "eth1", address, "wrong" if host.name == odd_host else "second")
    cluster.await_ipv6()


@scenario(("quiet", "quiet", "error", "error", "error", "error"), "head", "tcp.address-family", curable=False)
def ipv6_only(cluster):
    cluster.use_only_ipv6()


@scenario(("error", "error"), "node2", "tcp.blocked")
def ipv6_only_firewall(cluster):
    cluster.use_only_ipv6()
    block(cluster["node2"], "ipv6", "drop")


@scenario(("error", "error"), "node2", "tcp.unreachable")
def ipv6_only_second_net_unreachable(cluster):
    cluster.use_only_ipv6()
    add_ipv6_network(cluster, "node2")


@scenario(("error", "error"), "node2", "tcp.mtu-black-hole", mtu=9000)
def ipv6_only_black_hole(cluster):
    cluster.use_only_ipv6()
    cluster.switch.root(f"ip link set {cluster['node2'].ports['eth0']} mtu 1500")
    # Linux's bridge may answer that a packet is too big, which a real switch does not.
    cluster.switch.root("sysctl -qe net.bridge.bridge-nf-call-ip6tables=0")


@scenario(("warning", "warning"), "node1", "dns.wrong-address")
def ipv6_only_stale_hosts_file(cluster):
    cluster.use_only_ipv6()
    cluster["node1"].replace("/etc/hosts", cluster["node2"].address6, "fd77:0::99")


@scenario(("error", "quiet"), EVERYONE, "tcp.address-alias", curable=False)
def ipv6_only_two_prefixes(cluster):
    cluster.use_only_ipv6()
    for host in cluster.hosts:
        host.root(f"ip address add fd99::{host.address.split('.')[3]}/64 dev eth0 nodad")


@scenario()
def dual_stack(cluster):
    cluster.add_ipv6()


@scenario(("quiet", "error", "quiet", "quiet", "quiet", "quiet"), "node2", "tcp.blocked")
def dual_stack_ipv6_blocked(cluster):
    cluster.add_ipv6()
    block(cluster["node2"], "ipv6")


@scenario(("error", "quiet", "error", "error", "error", "error"), "node2", "tcp.blocked")
def dual_stack_ipv4_blocked(cluster):
    cluster.add_ipv6()
    block(cluster["node2"], "ipv4")


@scenario(("quiet", "error", "quiet"), "node2", "tcp.address-family")
def dual_stack_node_lacks_ipv6(cluster):
    cluster.add_ipv6(named=False)
    cluster["node2"].root("ip -6 address flush dev eth0 scope global")


@scenario(("quiet", "quiet", "error"), "node2", "tcp.address-family")
def dual_stack_node_lacks_ipv4(cluster):
    cluster.add_ipv6()
    cluster["node2"].root("ip -4 address flush dev eth0")
    cluster["node2"].write("/etc/resolv.conf", "")
    cluster.forget_name("node2")


@scenario(("quiet", "quiet", "error", "error"), "head", "tcp.address-family")
def dual_stack_names_have_only_ipv6(cluster):
    cluster.add_ipv6()
    for host in cluster.hosts:
        cluster.forget_name(host.name)


@scenario(("error", "error", "error", "quiet"), "node2", "tcp.blocked")
def second_net_of_ipv6_blocked(cluster):
    add_ipv6_network(cluster)
    block(cluster["node2"], "ipv6")


@scenario(("error", "error", "error"), EVERYONE, "tcp.duplicate-address")
def dual_stack_with_docker0(cluster):
    cluster.add_ipv6()
    cluster.add_docker0(running=True)
