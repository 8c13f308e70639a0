"""Faults of the network and of name resolution."""
from cluster import HOME
from cluster.cluster import GATEWAY

from .healthy import move_behind_router
from .scenario import nodes, scenario

EVERYONE = "head " + nodes(1, 3)


@scenario(("error", "error", "no error", "no error", "no error", "no error"), "node2", "tcp.blocked")
def firewall_high_ports_only(cluster):
    cluster["node2"].firewall("tcp dport { 22, 32768-65535 } accept", "drop")


@scenario("error", "node2", "tcp.blocked")
def firewall_reject(cluster):
    cluster["node2"].firewall("tcp dport 22 accept", "reject with icmpx admin-prohibited")


@scenario("error", "node2", "tcp.blocked")
def firewall_drop(cluster):
    cluster["node2"].firewall("tcp dport 22 accept", "drop")


@scenario("error", "node2", "tcp.blocked")
def firewall_admits_only_the_head(cluster):
    cluster["node2"].firewall("tcp dport 22 accept", f"ip saddr {cluster.head.address} accept", "reject")


@scenario("error", "head", "tcp.callback-blocked", curable=False)
def firewall_on_login_head(cluster):
    cluster.head.firewall("tcp dport 22 accept", "reject")
    cluster.list_hosts([node.name for node in cluster.nodes])


@scenario("error", "node2", "ssh.down")
def node_down(cluster):
    cluster["node2"].root("ip link set eth0 down")


@scenario(("no error", "no error", "error", "error", "error", "error"), "head", "tcp.blocked tcp.unreachable")
def head_dead_end_interface(cluster):
    cluster.connect(cluster.head, "eth1", "198.51.100.7/24", "outside")
    cluster.order_devices(cluster.head, spare_first=True)
    cluster.add_default_routes()


def miswire_second_network(cluster, name="node2"):
    cluster.add_network("10.88.0", [host for host in cluster.hosts if host.name != name])
    cluster.add_network("10.88.0", [cluster[name]], bridge="wrong")


@scenario("error", "node2", "tcp.unreachable")
def second_net_unreachable(cluster):
    miswire_second_network(cluster)


@scenario(("no error", "no error", "no error", "error", "no error", "no error"), "node2", "tcp.unreachable")
def second_net_private(cluster):
    cluster.add_network("10.88.0", [cluster["node2"]])
    cluster.order_devices(cluster["node2"], spare_first=False)


@scenario(("no error", "no error", "error", "error", "error", "error"), "node2", "tcp.blocked tcp.unreachable")
def second_net_via_gateway(cluster):
    cluster.add_network("10.88.0", [cluster["node2"]])
    cluster.order_devices(cluster["node2"], spare_first=True)
    cluster.add_default_routes()


@scenario(("error", "quiet", "error"), "node1 node2", "tcp.unreachable tcp.blocked")
def second_nets_unrouted(cluster):
    cluster.add_network("10.88.0", [cluster["node1"]])
    cluster.add_network("10.89.0", [cluster["node2"]], bridge="third")


@scenario(("error", "error", "error", "error", "no error", "no error"), EVERYONE, "tcp.duplicate-address")
def docker0_everywhere(cluster):
    cluster.add_docker0(running=True)


@scenario(("error", "error", "no error", "no error", "no error", "no error"), EVERYONE, "tcp.duplicate-address")
def docker0_idle(cluster):
    cluster.add_docker0(running=False)


@scenario(("error", "quiet", "quiet"), "node2", "tcp.address-alias")
def second_address_on_eth0(cluster):
    cluster["node2"].root("ip address add 10.77.0.112/24 dev eth0")


@scenario(("error", "error", "quiet"), "node2", "tcp.bad-setting")
def include_list_names_missing_device(cluster):
    cluster["node2"].root("ip link set eth0 down; ip link set eth0 name ens3 up")
    cluster.env["OMPI_MCA_btl_tcp_if_include"] = "eth0"


@scenario(("error", "error", "quiet"), EVERYONE, "tcp.bad-setting")
def include_list_has_loopback(cluster):
    cluster.env["OMPI_MCA_btl_tcp_if_include"] = "lo,eth0"


@scenario("error", "node2", "tcp.mtu-black-hole", mtu=9000)
def mtu_black_hole(cluster):
    cluster.switch.root(f"ip link set {cluster['node2'].ports['eth0']} mtu 1500")


@scenario("error", "node2", "tcp.mtu-black-hole", mtu=9000)
def mtu_black_hole_8000(cluster):
    cluster.switch.root(f"ip link set {cluster['node2'].ports['eth0']} mtu 8000")


@scenario(("error", "error", "no error", "error", "no error", "no error"), "node2 node3", "tcp.source-rewritten")
def source_nat(cluster):
    move_behind_router(cluster, cluster.nodes[1:])
    cluster.switch.root(["nft", "-f", "-"], "table ip nat { chain out { type nat hook postrouting priority 100\n"
                                            "ip saddr 10.78.0.0/24 ip daddr 10.77.0.0/24 masquerade\n}\n}\n")


def split_racks(first, second):
    for side, other in ((first, second), (second, first)):
        for host in side:
            host.firewall(f"ip saddr {other[0].address}-{other[-1].address} drop")


@scenario("error", nodes(1, 8), "tcp.partition", names=9)
def rack_partition(cluster):
    split_racks(cluster.nodes[:4], cluster.nodes[4:])


@scenario("error", "node2 node3", "tcp.duplicate-address")
def duplicate_address(cluster):
    cluster.add_network("10.88.0", cluster.hosts[:3])
    cluster.connect(cluster["node3"], "eth1", "10.88.0.12/24", "second")


# Intel MPI uses one interface of the head, which node3 does reach.
@scenario("error", nodes(1, 3), "tcp.unreachable", curable=False, culprits_under={"intel": "node1 node2"})
def star_cabling(cluster):
    for number, node in enumerate(cluster.nodes, 1):
        node.root("ip link delete eth0")
        node.address = f"10.90.{number}.2"
        cluster.connect(node, "eth0", f"{node.address}/24", f"cable{number}")
        cluster.connect(cluster.head, f"eth{number}", f"10.90.{number}.1/24", f"cable{number}")
    cluster.head.root("ip link delete eth0")
    table = "127.0.0.1 localhost\n" + "".join(f"{node.address} {node.name}\n" for node in cluster.nodes)
    for number, host in enumerate(cluster.hosts):
        host.write("/etc/hosts", f"{table}10.90.{max(number, 1)}.1 head\n")
        host.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")


@scenario("warning", "node2", "dns.dead-nameserver")
def dead_nameserver(cluster):
    cluster["node2"].write("/etc/resolv.conf", f"nameserver 10.77.0.253\nnameserver {GATEWAY}\n")


@scenario("warning", "node2", "dns.dead-nameserver")
def dead_nameserver_without_hosts_file(cluster):
    dead_nameserver(cluster)
    cluster["node2"].write("/etc/hosts", "127.0.0.1 localhost\n127.0.1.1 node2\n10.77.0.1 head\n")


@scenario(("warning", "warning", "error", "error", "error", "error"), "head", "dns.unresolvable")
def head_unresolvable(cluster):
    cluster.forget_name("head")


@scenario("warning", "node2", "dns.wrong-address")
def stale_hosts_peer(cluster):
    cluster["node2"].replace("/etc/hosts", "10.77.0.13 node3", "10.77.0.213 node3")


@scenario(("warning", "warning", "error", "error", "error", "error"), "node2", "dns.wrong-address")
def stale_hosts_head(cluster):
    cluster["node2"].replace("/etc/hosts", "10.77.0.1 head", "10.77.0.201 head")


@scenario("error", "head", "dns.wrong-address")
def stale_hosts_on_head(cluster):
    cluster.head.replace("/etc/hosts", "10.77.0.12 node2", "10.77.0.212 node2")


@scenario("error!", "head", "dns.wrong-address", curable=False)
def head_takes_one_node_for_another(cluster):
    cluster.head.write(f"{HOME}/.ssh/config", "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n")
    cluster.head.replace("/etc/hosts", "10.77.0.11 node1", "10.77.0.12 node1")


@scenario(("error", "error", "error", "error", "error!", "error"), "head", "dns.wrong-address", curable=False)
def head_takes_a_node_for_itself(cluster):
    """MPICH 5 runs the job, with node1's rank on the head."""
    cluster.head.replace("/etc/hosts", "10.77.0.11 node1", "10.77.0.1 node1")


@scenario("error", "head", "tcp.blocked", curable=False)
def firewall_on_head(cluster):
    cluster.head.firewall("tcp dport 22 accept", "reject")


@scenario(("warning", "warning", "error"), "node2", "dns.loopback")
def hosts_file_copied_from_head(cluster):
    cluster["node2"].replace("/etc/hosts", "10.77.0.1 head", "127.0.1.1 head")
