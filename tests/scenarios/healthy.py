"""Set-ups that look odd and work."""
from cluster import HOME, hardware
from cluster.cluster import GATEWAY

from .scenario import scenario


def unbind(cluster):
    """Synthetic topologies have CPUs that no process can be bound to."""
    if cluster.launcher.is_open_mpi:
        cluster.launch_options = [*cluster.launcher.options, "--bind-to", "none"]


def add_system_parameter(cluster, line):
    folder = f"{cluster.launcher.prefix}/etc" if cluster.launcher.name == "openmpi5" else "/etc/openmpi"
    for host in cluster.hosts:
        host.append(f"{folder}/openmpi-mca-params.conf", f"\n{line}\n")


@scenario()
def healthy(cluster):
    pass


@scenario()
def healthy_debian_hosts(cluster):
    for host in cluster.hosts:
        host.replace("/etc/hosts", f"{host.address} {host.name}\n", f"127.0.1.1 {host.name}\n")


@scenario()
def docker0_excluded(cluster):
    cluster.add_docker0(running=False)
    add_system_parameter(cluster, "btl_tcp_if_exclude = lo,docker0")


@scenario()
def two_good_networks(cluster):
    cluster.add_network("10.88.0")


@scenario()
def login_head_unlisted(cluster):
    hardware.set_cpu(cluster.head, cores=4, threads=2)
    for node in cluster.nodes:
        hardware.set_cpu(node, cores=16)
    cluster.list_hosts([node.name for node in cluster.nodes])
    unbind(cluster)


@scenario()
def ssh_aliases_and_port(cluster):
    for number, node in enumerate(cluster.nodes, 1):
        node.start_sshd(port=2222)
        cluster.head.append(f"{HOME}/.ssh/config", f"Host c{number}\n HostName {node.address}\n Port 2222\n")
        cluster.head.append(f"{HOME}/.ssh/known_hosts", f"[{node.address}]:2222 {node.host_key}\n")
    cluster.list_hosts(["head", "c1", "c2", "c3"])


def make_noise(cluster):
    for name in (".bashrc", ".zshenv", ".cshrc"):
        cluster.head.write(f"{HOME}/{name}", "echo Welcome to the cluster\nsh -c 'echo quota: 80% >&2'\nprintf 'no newline'\n")
    for node in cluster.nodes:
        node.write("/etc/banner", "Permission denied (to strangers).\nHost key verification failed for them.\n")
        node.start_sshd("Banner /etc/banner")


@scenario()
def noisy_bash_and_zsh(cluster):
    make_noise(cluster)
    for node in cluster.nodes[1:]:
        node.set_shell("/bin/zsh")


@scenario()
def noisy_tcsh(cluster):
    make_noise(cluster)
    for host in cluster.hosts:
        host.set_shell("/bin/tcsh")


@scenario()
def dash_login_shell(cluster):
    for host in cluster.hosts:
        host.set_shell("/bin/dash")


@scenario()
def tmp_noexec(cluster):
    for host in cluster.hosts:
        host.root("mount -o remount,noexec /tmp")


@scenario()
def firewall_port_range(cluster):
    for host in cluster.hosts:
        host.firewall("tcp dport { 22, 20000-20199 } accept", "drop")
    cluster.env |= {"OMPI_MCA_btl_tcp_port_min_v4": "20000", "OMPI_MCA_btl_tcp_port_range_v4": "100",
                    "OMPI_MCA_oob_tcp_dynamic_ipv4_ports": "20100-20199",
                    "PRTE_MCA_oob_tcp_dynamic_ipv4_ports": "20100-20199", "PRTE_MCA_prte_dynamic_ipv4_ports": "20100-20199",
                    "MPIEXEC_PORT_RANGE": "20100:20199", "UCX_TCP_PORT_RANGE": "20000-20099",
                    "I_MPI_PORT_RANGE": "20100:20199", "FI_TCP_PORT_LOW_RANGE": "20000", "FI_TCP_PORT_HIGH_RANGE": "20099"}


@scenario(names=["Ries", "Euler"])
def mixed_case_names(cluster):
    cluster.list_hosts(["mpi@Ries", "mpi@Euler"])


@scenario(("quiet", None, None), with_line=True)
def ucx_avoids_bad_network(cluster):
    cluster.add_network("10.88.0", [host for host in cluster.hosts if host.name != "node2"])
    cluster.add_network("10.88.0", [cluster["node2"]], bridge="wrong")
    cluster.launch_options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_NET_DEVICES=eth0".split()


@scenario()
def listed_by_address(cluster):
    cluster.list_hosts([host.address for host in cluster.hosts])


@scenario()
def names_only_in_dns(cluster):
    cluster.serve_names("".join(f"{host.address} {host.name.upper()}\n" for host in cluster.hosts))
    for host in cluster.hosts:
        host.write("/etc/hosts", "127.0.0.1 localhost\n")


@scenario()
def no_dns_at_all(cluster):
    for host in cluster.hosts:
        host.write("/etc/resolv.conf", "nameserver 10.99.0.1\n")


@scenario()
def full_and_second_network_names(cluster):
    cluster.add_network("10.88.0")
    for host in cluster.hosts:
        host.append("/etc/hosts", "10.77.0.11 node1.example.test\n10.88.0.12 node2-ib\n")
    cluster.head.append(f"{HOME}/.ssh/known_hosts", f"node1.example.test {cluster['node1'].host_key}\n"
                                                    f"node2-ib {cluster['node2'].host_key}\n")
    cluster.list_hosts(["head", "node1.example.test", "node2-ib", "node3"])


@scenario()
def rsa_keys_hashed_and_shared(cluster):
    first = cluster.nodes[0]
    first.new_host_key("rsa")
    for node in cluster.nodes[1:]:
        node.root("rm /etc/ssh/ssh_host_*")
        for name in ("ssh_host_rsa_key", "ssh_host_rsa_key.pub"):
            node.write(f"/etc/ssh/{name}", first.read(f"/etc/ssh/{name}"), 0o600)
    for node in cluster.nodes:
        node.start_sshd()
    cluster.trust_keys()
    assert cluster.head.run("ssh-keygen -q -H").status == 0


@scenario()
def host_certificates(cluster):
    cluster.head.run("ssh-keygen -q -t ed25519 -N '' -f authority")
    for node in cluster.nodes:
        node.root(f"ssh-keygen -q -s {HOME}/authority -h -I {node.name} -n {node.name} /etc/ssh/ssh_host_ed25519_key.pub")
        node.start_sshd("HostCertificate /etc/ssh/ssh_host_ed25519_key-cert.pub")
    cluster.head.write(f"{HOME}/.ssh/known_hosts", "@cert-authority * " + cluster.head.read(f"{HOME}/authority.pub"))


@scenario()
def host_keys_not_checked(cluster):
    cluster.head.write(f"{HOME}/.ssh/config", "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel QUIET\n")
    cluster.head.write(f"{HOME}/.ssh/known_hosts", "")


@scenario(shared_home=False)
def bare_nodes_without_shared_home(cluster):
    for node in cluster.nodes:
        node.root(f"rm {HOME}/.ssh/id_ed25519 {HOME}/.ssh/known_hosts /usr/bin/ssh /usr/bin/ssh-keygen")
        # Open MPI's daemons look for ssh even when they start nobody.
        node.write("/usr/bin/rsh", "#!/bin/sh\nexit 1\n", 0o755)


def move_behind_router(cluster, hosts):
    """Moves hosts to 10.78.0.0/24, which the switch routes to the others."""
    for host in hosts:
        old, host.address = host.address, host.address.replace("10.77.", "10.78.")
        host.root("ip link delete eth0")
        cluster.connect(host, "ens3", f"{host.address}/24", "far")
        for other in cluster.hosts:
            other.replace("/etc/hosts", old + " ", host.address + " ")
    cluster.switch.root("ip address add 10.78.0.254/24 dev far; echo 1 > /proc/sys/net/ipv4/ip_forward")
    for host in cluster.hosts:
        host.root(f"ip route add default via {'10.78.0.254' if host in hosts else GATEWAY}")


@scenario()
def routed_subnets(cluster):
    move_behind_router(cluster, cluster.nodes[1:])


@scenario()
def public_interface_on_login_head(cluster):
    cluster.connect(cluster.head, "eth1", "198.51.100.7/24", "outside")
    cluster.add_default_routes()
    cluster.list_hosts([node.name for node in cluster.nodes])


@scenario(names=2)
def desktop_and_laptop(cluster):
    hardware.set_cpu(cluster.head, cores=16, threads=2, model="Desktop CPU", flags="avx avx2 avx512f")
    hardware.set_cpu(cluster["node1"], cores=4, model="Laptop CPU")
    hardware.set_memory(cluster["node1"], 0.25)
    unbind(cluster)
