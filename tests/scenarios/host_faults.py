"""Faults of a host's name, processor or login."""
from cluster import HOME, hardware
from cluster.host import wait_until

from .healthy import unbind
from .scenario import nodes, scenario


@scenario("error!", "node2", "cpu.smt-mismatch")
def smt_on_node(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=16, threads=2 if host.name == "node2" else 1)
    unbind(cluster)


@scenario("error!", "head", "cpu.smt-mismatch")
def smt_on_head(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=16, threads=2 if host is cluster.head else 1)
    unbind(cluster)


@scenario(("warning", "error", "warning", "warning", "warning", "warning"),
          "node2", "cpu.too-many-slots mpi.more-ranks-than-cores")
def oversubscribed(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2)
    cluster.list_hosts(cluster.slots, {"node2": 8})


@scenario(("error", "error", "no error", "no error", "no error", "no error"),
          "w.a.test w.b.test", "hostname.same-first-label",
          names=["head", "node1", "w.a.test", "w.b.test"])
def same_first_label(cluster):
    pass


@scenario(("warning or error!", "error", "warning or error!", "warning or error!", "warning or error!", "warning or error!"),
          "node1 NODE1", "hostname.listed-twice")
def listed_twice_by_case(cluster):
    cluster.list_hosts([*cluster.slots, "NODE1"])


@scenario("warning", "NODE2", "hostname.case-mismatch")
def listed_in_another_case(cluster):
    cluster.list_hosts(["head", "node1", "NODE2", "node3"])


@scenario(("warning or error!", "error", "warning"), "node1 node2", "hostname.duplicate")
def cloned_hostname(cluster):
    cluster["node2"].root("hostname node1")


@scenario(("error", "quiet", "quiet"), "node_1 node_2", "hostname.unsupported", names=["head", "node_1", "node_2"])
def underscore_names(cluster):
    pass


@scenario("error", "node2", "ssh.password-only")
def password_only(cluster):
    cluster["node2"].start_sshd("PubkeyAuthentication no", "PasswordAuthentication yes")


@scenario("error", "node2", "ssh.denied ssh.password-only", shared_home=False)
def ssh_folder_writable(cluster):
    cluster["node2"].root(f"chmod 777 {HOME}/.ssh")


@scenario("error", "node2", "ssh.refused")
def sshd_stopped(cluster):
    cluster["node2"].stop_sshd()


def hang_sshd(host):
    host.kill([int(host.read("/run/sshd.pid"))], "STOP")
    wait_until(lambda: "stopped" in host.read(f"/proc/{int(host.read('/run/sshd.pid'))}/status"), "sshd to stop")


@scenario("error", "node2", "ssh.no-banner")
def sshd_hangs(cluster):
    hang_sshd(cluster["node2"])


def hang_login(host):
    host.append(f"{HOME}/.bashrc", f'if [ "$HOSTNAME" = {host.name} ]; then sleep 600; fi\n')


@scenario("error", "node2", "ssh.login-hangs")
def login_hangs(cluster):
    hang_login(cluster["node2"])


@scenario("warning", nodes(1, 3), "ssh.peer-unknown-key")
def node_keys_unknown(cluster):
    cluster.trust_keys(path="/etc/ssh/ssh_known_hosts")
    cluster.head.write(f"{HOME}/.ssh/known_hosts", "")


@scenario(("error", "error", "no error", "error", "no error", "no error"), nodes(1, 69), "ssh.peer-unknown-key", names=70)
def node_keys_unknown_70(cluster):
    node_keys_unknown(cluster)


@scenario("warning", "node1", "ssh.peer-changed-key", shared_home=False)
def node_has_stale_key_of_peer(cluster):
    cluster["node1"].replace(f"{HOME}/.ssh/known_hosts", cluster["node3"].host_key, cluster.head.host_key)


@scenario("error", "node2", "ssh.changed-key")
def host_key_changed(cluster):
    cluster["node2"].new_host_key()
    cluster["node2"].start_sshd()
