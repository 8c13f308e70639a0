"""Peculiarities of OpenSSH, each held against the real client and a real launch."""
import pytest

from cluster import HOME
from cluster.openssh import use_openssh10
from real_launches import APP, HANG_SECONDS, assert_runs, check, really_launch, with_program
from support import finding, loud, status_of

# FreeIPA's proxy dials the host itself, and reports failures in these words.
KNOWN_HOSTS_PROXY = r"""#!/bin/bash
port=$2 host=$3
getent hosts "$host" >/dev/null || { echo "sss_ssh_knownhostsproxy: Could not resolve hostname $host" >&2; exit 1; }
if ! { exec 3<>"/dev/tcp/$host/$port"; } 2>/dev/null; then
  echo "sss_ssh_knownhostsproxy: connect to host $host port $port: Connection refused" >&2
  exit 1
fi
cat <&3 &
cat >&3
"""


def logs_in(host, target, *options):
    return host.run(["ssh", "-o", "BatchMode=yes", *options, target, "true"])


def test_proxy_of_freeipa_is_no_jump_host(make_cluster):
    cluster = with_program(make_cluster(3))
    for host in cluster.hosts:
        host.write("/usr/bin/sss_ssh_knownhostsproxy", KNOWN_HOSTS_PROXY, 0o755)
        host.write("/etc/ssh/ssh_config", "ProxyCommand /usr/bin/sss_ssh_knownhostsproxy -p %p %h\n")
    line = f"mpirun --hostfile hosts -n 3 {APP}"
    assert_runs(cluster, line, 3)
    cluster["node2"].stop_sshd()
    assert not really_launch(cluster, line, 3, HANG_SECONDS)[0]
    assert loud(check(cluster, line)) == [("ssh.refused", ["node2"])]
    assert "Could not resolve" in logs_in(cluster.head, "nosuch").err
    assert loud(cluster.check("-w", "node1,nosuch")) == [("ssh.unresolvable", ["nosuch"])]


@pytest.mark.needs("openssh10")
def test_head_that_is_locked_out(make_cluster):
    cluster = with_program(make_cluster(2))
    use_openssh10(cluster)
    line = f"mpirun --hostfile hosts -n 2 {APP}"
    assert_runs(cluster, line, 2)
    cluster.head.run("ssh-keygen -q -t ed25519 -N '' -f bad_key")
    for _ in range(5):
        assert logs_in(cluster.head, "node1", "-i", "bad_key", "-o", "IdentitiesOnly=yes").status == 255
    ran, real = really_launch(cluster, line, 2, HANG_SECONDS)
    assert not ran and "penalty" in cluster["node1"].read("/run/sshd.log"), real
    result = check(cluster, line)
    assert loud(result) == [("ssh.locked-out", ["node1"])], (result, real)
    assert "wait" in finding(result, "ssh.locked-out")["fix"]


@pytest.mark.needs("openssh10")
def test_optional_login_between_nodes_never_locks_them_out(make_cluster):
    cluster = make_cluster(3, shared_home=False)
    use_openssh10(cluster)
    for node in cluster.nodes:
        assert node.run("mv .ssh/id_ed25519 good_key; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519").status == 0
    results = [cluster.check("-w", "node1,node2", "--only", "ssh") for _ in range(8)]
    assert [[code for code, _ in loud(result)] for result in results] == [["ssh.peer-denied"]] * 8
    for source, target in (cluster.nodes, reversed(cluster.nodes)):
        assert "drop connection" not in target.read("/run/sshd.log")
        assert logs_in(source, target.name, "-i", f"{HOME}/good_key").status == 0


@pytest.mark.parametrize("flags", ["-n", "-xq"])
def test_flags_that_would_starve_or_silence_the_login(make_cluster, flags):
    cluster = with_program(make_cluster(2))
    line = f"mpirun --mca plm_rsh_agent 'ssh {flags}' --hostfile hosts -n 2 {APP}"
    assert_runs(cluster, line, 2)
    result = cluster.check("hosts", "--no-cache", "--ssh", f"ssh {flags}")
    assert (loud(result), status_of(result, "tcp")) == ([], "pass")
    cluster.head.write(f"{HOME}/.ssh/authorized_keys", "")
    assert not really_launch(cluster, line, 2, HANG_SECONDS)[0]
    assert loud(check(cluster, line)) == loud(cluster.check("hosts", "--ssh", f"ssh {flags}")) == [("ssh.denied", ["node1"])]
