"""The script of --write-fixes is run where it says, and then the real launch must work."""
import json

import pytest

from cluster import HOME, launchers, slurm
from real_launches import APP, assert_runs, check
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


@pytest.mark.parametrize("sshd", [False, True])
def test_heterogeneous_job_gets_no_command_for_the_login_host(cluster, sshd):
    launchers.install_program(cluster)
    slurm.start_slurm(cluster, sshd=sshd)
    slurm.allocate(cluster, 1, "-n1", ":", "-N2", "-n2")
    result = check(cluster, f"mpirun -n 3 {APP}")
    command = result.report["suggested"]["command"]
    assert loud(result) == [("hostfile.allocation-ignored", ["head"])] and "oversubscribe" not in result.out
    assert "srun" in finding(result, "hostfile.allocation-ignored")["fix"] and bool(command) == sshd
    if command:
        assert sorted(cluster.type(command.replace(APP, "hostname").split()).wait().out.split()) == ["node1", "node2", "node3"]


def test_command_whose_ranks_land_elsewhere_is_not_offered(cluster):
    launchers.install_program(cluster)
    # This build finds no allocation, and the rules cannot know that.
    cluster.env |= {"SLURM_JOB_NODELIST": "node[1-2]", "SLURM_TASKS_PER_NODE": "1(x2)", "OMPI_MCA_plm": "rsh"}
    result = cluster.run("--report", "json=report", "--", "mpirun", "-n", "3", APP)
    assert "is not offered: it put ranks on head" in result.out and "oversubscribe" not in cluster.head.read(f"{HOME}/report")


@pytest.mark.parametrize("count", ["-n 4", ""])
def test_command_with_fewer_ranks_says_so(cluster, count):
    launchers.install_program(cluster)
    cluster["node2"].stop_sshd()
    line = f"mpirun --hostfile hosts {count} {APP}"
    result = cluster.run("--write-hostfile", "good", "--report", "json=report", "--", *line.split())
    suggested = json.loads(cluster.head.read(f"{HOME}/report"))["suggested"]
    assert "fewer ranks: 3 instead of 4" in result.out and (suggested["ranks"], suggested["ranks_asked"]) == (3, 4)
    assert "with 3 of the 4 slots" in cluster.run("hosts", "--write-hostfile", "good").out


def test_working_directory_on_the_heads_disk_only(cluster):
    launchers.install_program(cluster)
    cluster.cwd = "/tmp/case"
    cluster.head.run("mkdir /tmp/case")
    line = launchers.launch_line(cluster)
    cluster.run("--write-fixes", "/tmp/fixes", "--", *line)
    assert "On node[1-3], as mpi" in cluster.head.read("/tmp/fixes")
    cluster.head.run("echo 1 > /tmp/case/input")
    shown = cluster.run("--write-fixes", "/tmp/fixes", "--", *line).out
    assert "mkdir" not in shown + cluster.head.read("/tmp/fixes") and "exclude" not in shown and "Leave out" not in shown
    assert "rsync -aR /tmp/case node1:/" in shown


def test_daemons_library_that_only_the_heads_variable_finds(cluster):
    launchers.install_program(cluster)
    for host in cluster.hosts:
        host.root("mkdir /opt/rte; mv /usr/lib/*/libopen-rte.so* /opt/rte")
    cluster.env["LD_LIBRARY_PATH"] = "/opt/rte"
    fix = finding(cluster.check(), "mpi.daemon-cannot-load")["fix"]
    assert "plm_rsh_pass_libpath /opt/rte" in fix and "export LD_LIBRARY_PATH=/opt/rte" in fix and "install" not in fix
    assert_runs(cluster, check(cluster, f"mpirun --hostfile hosts -n 4 {APP}").report["suggested"]["command"], 4)


def test_nodes_variable_that_brings_in_another_mpi(cluster):
    cluster["node2"].write("/opt/other/libopen-rte.so.40", launchers.compile_c('char v[] = "2.1.1";', "cc", "-shared"))
    cluster.head.write(f"{HOME}/.bashrc", '[ "$(hostname)" != node2 ] || export LD_LIBRARY_PATH=/opt/other\n')
    found, = [one for one in cluster.check().report["findings"] if one["severity"] != "note"]
    assert found["hosts"] == ["node2"]
    assert "LD_LIBRARY_PATH=/opt/other" in str(found["details"]) and "LD_LIBRARY_PATH" in found["fix"]
