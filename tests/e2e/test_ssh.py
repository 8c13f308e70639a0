"""Logins: telling failures apart, and leaving the user's files and the hosts as they were."""
import re

from cluster import HOME
from support import finding, loud, status_of


def fingerprint(host, key):
    return host.run(["ssh-keygen", "-lf", "-"], stdin=key + "\n").out.split()[1]


def test_failures_are_told_apart_in_one_run(make_cluster):
    cluster = make_cluster(7)
    head, known_hosts = cluster.head, f"{HOME}/.ssh/known_hosts"
    old_key = cluster["node1"].host_key
    cluster["node1"].new_host_key()
    cluster["node1"].start_sshd()
    head.replace(known_hosts, "node2,10.77.0.12 ", "somebody ")
    head.append(known_hosts, f"@revoked * {cluster['node3'].host_key}\n")
    cluster["node4"].start_sshd("AuthorizedKeysFile /dev/null")
    cluster["node5"].set_shell("/usr/sbin/nologin")
    result = cluster.check("-w", "node[1-6],nowhere")
    assert sorted(loud(result)) == [("ssh.changed-key", ["node1"]), ("ssh.denied", ["node4"]), ("ssh.failed", ["node5"]),
                                    ("ssh.revoked-key", ["node3"]), ("ssh.unknown-key", ["node2"]),
                                    ("ssh.unresolvable", ["nowhere"])]
    changed = str(finding(result, "ssh.changed-key"))
    assert all(word in changed for word in (fingerprint(head, old_key), fingerprint(head, cluster["node1"].host_key),
                                            f"{known_hosts}:2"))
    assert "ssh-copy-id node4" in finding(result, "ssh.denied")["fix"]


def test_the_heads_own_files_are_blamed_on_the_head(cluster):
    cluster.head.run("chmod 644 .ssh/id_ed25519")
    result = cluster.check()
    assert loud(result) == [("ssh.key-file-mode", ["head"])]
    cluster.head.run(finding(result, "ssh.key-file-mode")["fix"])
    assert loud(cluster.check()) == []
    cluster.head.write(f"{HOME}/.ssh/config", "NoSuchOption yes\n")
    assert loud(cluster.check()) == [("ssh.bad-config", ["head"])]


def test_key_of_a_host_whose_address_another_holds_is_not_to_be_accepted(cluster):
    cluster["node2"].root("ip link set eth0 down")
    cluster["node3"].root("ip address add 10.77.0.12/24 dev eth0")
    assert "take that address off node3" in finding(cluster.check(), "ssh.changed-key")["fix"]


def test_authentication_that_stalls(cluster):
    cluster["node2"].write("/usr/local/bin/directory", "#!/bin/sh\nsleep 60\n", 0o755)
    cluster["node2"].root("chmod 755 /usr/local /usr/local/bin")
    cluster["node2"].start_sshd("AuthorizedKeysFile none", "AuthorizedKeysCommand /usr/local/bin/directory",
                                "AuthorizedKeysCommandUser nobody")
    assert loud(cluster.check("hosts", "--timeout", "4")) == [("ssh.stalled", ["node2"])]


def test_user_configuration_causes_no_side_effects(cluster):
    cluster["node1"].root("ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ssh_host_ecdsa_key")
    cluster["node1"].start_sshd()
    cluster.head.write(f"{HOME}/.ssh/known_hosts", f"node1 {cluster['node1'].read('/etc/ssh/ssh_host_ed25519_key.pub')}")
    cluster.head.write(f"{HOME}/.ssh/config", "Host node3\n ProxyJump node2\nHost *\n StrictHostKeyChecking accept-new\n"
                       " UpdateHostKeys yes\n ControlMaster auto\n ControlPath ~/.ssh/master-%h\n ControlPersist 600\n"
                       " RequestTTY force\n PermitLocalCommand yes\n LocalCommand touch ~/ran\n")
    before = cluster.head.run("find . -type f -exec cksum {} + -o -print").out
    assert loud(cluster.check()) == []
    assert cluster.head.run("find . -type f -exec cksum {} + -o -print").out == before
    cluster.await_no_leftovers()


def test_changed_key_behind_an_open_master(cluster):
    cluster.head.write(f"{HOME}/.ssh/config", "ControlPath ~/.ssh/master-%h\n")
    assert cluster.head.run("ssh -fN -M node2").status == 0
    assert loud(cluster.check("hosts", "--only", "ssh", "-x", "node1,node3")) == []
    cluster["node2"].new_host_key()
    cluster["node2"].start_sshd()
    changed = finding(cluster.check("hosts", "-x", "node1,node3"), "ssh.changed-key")
    assert (changed["severity"], changed["hosts"]) == ("warning", ["node2"])
    assert fingerprint(cluster.head, cluster["node2"].host_key) in str(changed)


def test_only_the_built_in_key_exchange_list_is_reordered(make_cluster):
    cluster = make_cluster(2)
    cluster["node1"].start_sshd("LogLevel DEBUG1")

    def negotiated(*arguments):
        assert cluster.run("hosts", "--only", "cpu", *arguments).status == 0
        return re.findall(r"kex: algorithm: (\S+)", cluster["node1"].read("/run/sshd.log"))[-1]

    assert negotiated() == "curve25519-sha256"
    assert negotiated("--keep-kex") != "curve25519-sha256"
    cluster.head.write(f"{HOME}/.ssh/config", "KexAlgorithms -diffie-hellman-*\n")
    assert negotiated() == "curve25519-sha256"
    cluster.head.write(f"{HOME}/.ssh/config", "KexAlgorithms sntrup761x25519-sha512@openssh.com,curve25519-sha256\n")
    assert negotiated().startswith("sntrup761")


def test_one_host_with_settings_of_its_own_among_many_alike(make_cluster):
    cluster = make_cluster(16)
    odd = cluster["node14"]
    odd.new_host_key()
    odd.start_sshd()
    cluster.head.write(f"{HOME}/odd_key", f"node14 {odd.host_key}\n")
    assert loud(cluster.check("hosts", "--only", "ssh"))[0] == ("ssh.changed-key", ["node14"])
    for selector in ("Host node14", "Match host node14"):
        cluster.head.write(f"{HOME}/.ssh/config", f"{selector}\n UserKnownHostsFile {HOME}/odd_key\n")
        result = cluster.check("hosts", "--only", "cpu")
        assert (result.status, loud(result)) == (0, [])


def test_jump_host_is_not_flooded_and_is_named_when_it_fails(make_cluster):
    cluster = make_cluster(26)
    cluster["node1"].start_sshd("MaxStartups 10")
    cluster.head.append("/etc/ssh/ssh_config", "Host node* !node1\n ProxyJump node1\n")
    assert loud(cluster.check("-w", "node[2-25]")) == []
    assert "MaxStartups" not in cluster["node1"].read("/run/sshd.log")
    cluster["node1"].stop_sshd()
    result = cluster.check("-w", "node[2-25]")
    assert loud(result) == [("ssh.jump-host", ["head"])] and "node1" in finding(result, "ssh.jump-host")["message"]


def test_a_few_denials_stop_the_run(make_cluster):
    cluster = make_cluster(21)
    cluster.head.write(f"{HOME}/.ssh/authorized_keys", "")
    result = cluster.check()
    denied, untried = finding(result, "ssh.denied")["hosts"], finding(result, "probe.not-tried")["hosts"]
    assert len(denied) < 10 and sorted(denied + untried) == sorted(node.name for node in cluster.nodes)
    assert sum("authenticating user" in node.read("/run/sshd.log") for node in cluster.nodes) == len(denied)


def test_pam_slurm_adopt_gives_one_finding(make_cluster):
    cluster = make_cluster(16)
    for node in cluster.nodes:
        node.write("/etc/denial", "Access denied by pam_slurm_adopt: you have no active jobs on this node\n")
        node.write("/etc/pam.d/sshd", "account optional pam_echo.so file=/etc/denial\naccount required pam_deny.so\n")
        node.start_sshd("UsePAM yes")
    result = cluster.check()
    assert [code for code, _ in loud(result)] == ["ssh.needs-allocation"]
    assert "salloc" in finding(result, "ssh.needs-allocation")["fix"]


def test_logins_between_nodes(make_cluster):
    cluster = make_cluster(shared_home=False)
    tree = ["--", "mpirun", "--hostfile", "hosts", "--mca", "routed_radix", "2", "hostname"]
    assert loud(cluster.check(*tree)) == []
    cluster["node1"].root(f"rm {HOME}/.ssh/id_ed25519")
    assert loud(cluster.check()) == [("ssh.peer-denied", ["node1"])]
    assert (cluster.check().status, cluster.check(*tree).status) == (0, 1)
    cluster["node1"].root("rm -f /usr/bin/ssh /usr/bin/rsh")
    for arguments in (["hosts"], ["--skip", "trial", *tree]):
        result = cluster.check(*arguments)
        assert (result.status, loud(result), result.report["suggested"]["args"]) == (1, [("ssh.no-client", ["node1"])], [])
    # Any rsh lets the daemon start, and then only the tree needs a login from there.
    cluster["node1"].root("cp /bin/false /usr/bin/rsh")
    assert loud(cluster.check()) == []
    result = cluster.check(*tree)
    assert loud(result) == [("ssh.no-client", ["node1"])]
    assert result.report["suggested"]["args"] == ["--mca", "plm_rsh_no_tree_spawn", "1"]


def test_tree_logins_lose_the_hostfiles_port_and_aliases(cluster):
    tree = ["--", "mpirun", "--hostfile", "hosts", "--mca", "routed_radix", "2", "hostname"]
    cluster["node3"].start_sshd(port=2222)
    cluster.head.append(f"{HOME}/.ssh/known_hosts", f"[node3]:2222 {cluster['node3'].host_key}\n")
    cluster.head.write(f"{HOME}/hosts", "node1\nnode2\nnode3 port=2222\n")
    assert loud(cluster.check()) == []
    assert loud(cluster.check(*tree)) == [("ssh.peer-unreachable", ["node1", "node3"])]
    cluster.head.append("/etc/ssh/ssh_config", "Host third\n HostName node3\n Port 2222\n")
    cluster.head.write(f"{HOME}/hosts", "node1\nnode2\nthird\n")
    assert loud(cluster.check()) == []
    assert loud(cluster.check(*tree)) == [("ssh.peer-unresolvable", ["node1"])]


def test_another_remote_shell_gets_no_ssh_options(cluster):
    cluster.head.write("/opt/remote", '#!/bin/sh\ntest "$1" = --inherit -a $# = 3 && exec ssh "$2" "$3"\n', 0o755)
    result = cluster.check("hosts", "--ssh", "/opt/remote --inherit")
    assert (loud(result), status_of(result, "tcp")) == ([], "pass")
    assert loud(cluster.check("hosts", "--ssh", "/opt/remote")) == [("ssh.failed", ["node1", "node2", "node3"])]


def test_launchers_ssh_arguments_are_used(cluster):
    cluster.head.write(f"{HOME}/.ssh/known_hosts", "")
    line = ["--", "mpirun", "--hostfile", "hosts", "--mca", "plm_rsh_args", "-o StrictHostKeyChecking=no", "hostname"]
    assert (cluster.check().status, loud(cluster.check(*line))) == (1, [])
