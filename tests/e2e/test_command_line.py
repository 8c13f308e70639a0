"""Inputs, options and exit statuses."""
import os
import pty
import subprocess

import pytest

from cluster import HOME
from support import assert_refused, finding, loud


def test_transport_that_cannot_serve_is_refused(machine):
    assert_refused(machine.run("hosts", "--transport", "srun"), "salloc")
    assert_refused(machine.run("-w", "n[1-5000]", "--mpi", "none"), "srun")


def test_this_machine_alone_is_healthy(machine):
    result = machine.run("--local")
    assert result.status == 0 and "No problems" in result.out


def test_alias_of_the_head_that_only_dns_knows_needs_no_login(cluster):
    cluster.head.stop_sshd()
    cluster.serve_names("10.77.0.1 login\n")
    assert loud(cluster.check("-w", "login,node[1-3]")) == []


def test_choosing_hosts_checks_and_threshold(cluster):
    cluster["node2"].stop_sshd()
    assert cluster.check("-w", "node[1-3]", "-x", "node2", "-l", "mpi").report["verdict"] == "pass"
    assert cluster.check("hosts", "--fail-on", "never").status == 0
    for arguments in (["--only", "cpu"], ["--skip", "ssh"], ["--ignore", "ssh.refused"]):
        result = cluster.check("hosts", *arguments)
        assert (result.status, result.report["verdict"], result.report["unchecked_hosts"]) == (1, "incomplete", ["node2"])
    assert finding(cluster.check("hosts", "--only", "cpu"), "probe.login-failed")["hosts"] == ["node2"]
    text = cluster.run("hosts").out
    assert text.startswith("error[ssh.refused]") and text.endswith("--write-hostfile FILE.\n")

    cluster["node2"].start_sshd()
    cluster["node2"].replace("/etc/hosts", "10.77.0.13", "10.77.0.213")
    assert (cluster.run("hosts").status, cluster.run("hosts", "--fail-on", "warning").status) == (0, 1)
    assert cluster.run("hosts", "-q").out == ""
    assert cluster.run("hosts", "--fail-on", "warning", "--ignore", "dns.wrong-address").status == 0


def test_without_a_launcher_only_what_breaks_all_is_an_error(cluster):
    assert loud(cluster.check("hosts", "--mpi", "none")) == []
    cluster["node2"].firewall("tcp dport { 22, 32768-65535 } accept", "reject")
    assert finding(cluster.check("hosts", "--mpi", "none"), "tcp.blocked")["severity"] == "warning"
    cluster["node2"].root("nft insert rule inet test input tcp dport 32768-65535 ct state new reject")
    assert finding(cluster.check("hosts", "--mpi", "none"), "tcp.blocked")["severity"] == "error"


def test_saved_run_is_judged_alike_without_the_network(cluster):
    cluster.add_docker0(running=False)
    line = ["mpirun", "--hostfile", "hosts", "-x", "TOKEN=hunter2", "hostname"]
    live = cluster.check("--save", "run.json", "--", *line, env={"SECRET": "hunter3"})
    assert "hunter" not in cluster.head.read(f"{HOME}/run.json")
    cluster.head.root("ip link set eth0 down")
    again = cluster.check("--from", "run.json")
    assert (again.status, again.report["findings"]) == (1, live.report["findings"])
    assert cluster.check("--from", "run.json", "--mpi", "mpich", "--skip", "hostfile").report["verdict"] == "pass"


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_and_progress_on_a_terminal(make_cluster, variables, coloured):
    cluster = make_cluster(2)
    cluster["node1"].write(f"{HOME}/.bashrc", "sleep 1.5\n")
    ours, theirs = pty.openpty()
    argv = cluster.head.argv(["clustercheck", "hosts"], env={"TERM": "xterm"} | variables)
    assert subprocess.run(argv, stdout=theirs, stderr=theirs).returncode == 0
    shown = os.read(ours, 65536).decode()
    assert "logging in: 1 host to go" in shown
    assert ("\x1b[32mok" in shown) == coloured
    assert cluster.run("hosts").err == ""
