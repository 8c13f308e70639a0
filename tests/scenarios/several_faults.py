"""Independent faults at once: each must be reported, and no host that merely witnesses them."""
from .host_faults import hang_login, hang_sshd, host_key_changed
from .launch_faults import fill
from .network_faults import firewall_drop, miswire_second_network
from .scenario import scenario


@scenario("error", "node1 node2 node4 node5", "ssh.down tcp.blocked ssh.no-banner ssh.login-hangs", names=8)
def dead_hanging_and_firewalled(cluster):
    cluster["node1"].root("ip link set eth0 down")
    firewall_drop(cluster)
    hang_sshd(cluster["node4"])
    hang_login(cluster["node5"])


@scenario("error", "node2 node3 node4 node5", "ssh.changed-key tcp.unreachable paths.full mpi.program-missing",
          with_line=True, names=7)
def key_cable_disk_and_program(cluster):
    host_key_changed(cluster)
    miswire_second_network(cluster, "node3")
    fill(cluster["node4"], "/tmp")
    cluster["node5"].root(["rm", cluster.program])


@scenario("error", "node1 node3", "tcp.blocked", names=6)
def two_firewalls_on_two_networks(cluster):
    cluster.add_network("10.88.0")
    for name in ("node1", "node3"):
        cluster[name].firewall("tcp dport 22 accept", "reject with tcp reset")
