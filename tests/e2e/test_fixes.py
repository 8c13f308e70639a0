"""The script of --write-fixes is run where it says, and then the real launch must work."""
import pytest

from cluster import HOME, launchers
from scenarios import SCENARIOS
from support import finding, loud

CURED_BY_THE_SCRIPT = [("host_key_changed", "openmpi4"), ("ssh_folder_writable", "openmpi4"), ("node_keys_unknown", "openmpi4"),
                       ("node_has_stale_key_of_peer", "openmpi4"), ("stale_hosts_head", "mpich"), ("head_unresolvable", "mpich"),
                       ("stale_hosts_on_head", "openmpi4"), ("hosts_file_copied_from_head", "mpich"), ("cwd_missing", "mpich")]


def apply_fixes(cluster, line):
    assert cluster.check("--fail-on", "warning", "--skip", "trial", "--write-fixes", "/tmp/fixes", "--", *line).status == 1
    script = cluster.head.read("/tmp/fixes")
    for host in reversed(cluster.hosts):
        for user in ("root", cluster.user):
            ended = host.run(["sh", "-c", script], user=user, cwd="/")
            assert ended.status in (0, 3), ended
    return script


def assert_cured(cluster, line, script):
    again = cluster.check("--fail-on", "warning", "--skip", "trial", "--", *line)
    assert again.status == 0, f"{script}\n{again.report['findings']}"
    assert launchers.launch(cluster, line, 60)[0] == "runs"


@pytest.mark.parametrize("name, launcher", CURED_BY_THE_SCRIPT)
def test_script_cures(name, launcher):
    with SCENARIOS[name].cluster(launcher) as cluster:
        line = launchers.launch_line(cluster)
        assert_cured(cluster, line, apply_fixes(cluster, line))


def test_first_cluster_without_known_hosts(cluster):
    launchers.install_program(cluster)
    cluster.head.root(f"rm {HOME}/.ssh/known_hosts")
    line = launchers.launch_line(cluster)
    script = apply_fixes(cluster, line)
    assert "# On head, as mpi" in script
    assert_cured(cluster, line, script)


def test_user_without_a_key_is_told_to_make_one(make_cluster):
    cluster = make_cluster(2)
    cluster.head.root(f"rm {HOME}/.ssh/id_ed25519")
    fix = cluster.check().report["findings"][0]["fix"]
    assert 0 < fix.index("ssh-keygen") < fix.index("ssh-copy-id node1") and "chmod go-w" in fix


def test_text_from_hosts_stays_text(make_cluster):
    cluster = make_cluster(2)
    cluster.cwd = "/opt/a'$(touch /tmp/ran) b"
    cluster.head.root(["mkdir", "-p", cluster.cwd])
    cluster.head.write("/opt/site/rude", "#!/bin/sh\nprintf 'x\\ftouch /tmp/ran; $(touch /tmp/ran)' >&2; exit 1\n", 0o755)
    cluster.run("--checks-dir", "/opt/site", "--write-fixes", "/tmp/fixes", "--", "mpirun", "--hostfile", f"{HOME}/hosts", "true")
    cluster["node1"].root(["sh", "-c", cluster.head.read("/tmp/fixes")])
    assert cluster["node1"].path(cluster.cwd).is_dir() and not cluster["node1"].path("/tmp/ran").exists()


def test_script_opens_a_real_firewall(make_cluster):
    cluster = make_cluster(3)
    launchers.install_program(cluster)
    cluster["node2"].root("sed -i 's/^IPV6=.*/IPV6=no/; s/^IPT_SYSCTL=/#&/' /etc/default/ufw; ufw logging off;"
                          "ufw allow 22/tcp; ufw --force enable")
    line = launchers.launch_line(cluster)
    assert_cured(cluster, line, apply_fixes(cluster, line))


def test_fix_of_an_mtu_can_be_typed_as_it_stands(cluster):
    cluster["node2"].root("ip link set eth0 mtu 1400")
    cluster["node2"].root(finding(cluster.check("hosts", "--only", "fabric"), "fabric.mtu-mismatch")["fix"].split("as root: ")[1])
    assert cluster["node2"].read("/sys/class/net/eth0/mtu") == "1500\n"


def test_script_fails_if_a_step_does_or_none_applies(make_cluster):
    cluster = make_cluster(2)
    cluster["node1"].new_host_key()
    cluster["node1"].start_sshd()
    cluster.run("hosts", "--write-fixes", "/tmp/fixes")
    by_root = cluster.head.run("sh /tmp/fixes", user="root")
    assert by_root.status == 3 and "no step is for root on head" in by_root.err
    cluster["node1"].stop_sshd()
    failed = cluster.head.run("sh /tmp/fixes")
    assert failed.status == 1 and "a step for ssh.changed-key" in failed.err and "1 of 2 steps failed" in failed.err
    cluster["node1"].start_sshd()
    assert cluster.head.run("sh /tmp/fixes").status == 0 and cluster.run("hosts").status == 0


def test_only_the_wrong_entry_of_the_hosts_file_changes(cluster):
    untouched = "# 10.77.0.5 node2 was here\n\nfd00::12\tnode2\n10.77.0.7  old  # not node2\n"
    cluster["node1"].replace("/etc/hosts", "10.77.0.12 node2\n", f"{untouched}10.77.0.99 Node2 spare # rack 2\n")
    before = cluster["node1"].read("/etc/hosts")
    cluster.run("hosts", "--write-fixes", "/tmp/fixes")
    cluster["node1"].root(["sh", "-c", cluster.head.read("/tmp/fixes")])
    assert cluster["node1"].read("/etc/hosts") == before.replace(" Node2 spare", " spare") + "10.77.0.12 node2\n"
    assert cluster["node1"].root("cat /etc/hosts.before-fix.*") == before


def test_script_opens_nftables_beside_an_inactive_ufw(make_cluster):
    cluster = make_cluster(3)
    launchers.install_program(cluster)
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    assert "inactive" in cluster["node2"].root("ufw status")
    line = launchers.launch_line(cluster)
    assert_cured(cluster, line, apply_fixes(cluster, line))
