"""--state: what counts as news, and as resolved."""
import pytest

from cluster import HOME

STATE = ["--state", "state"]


def test_incomplete_run_is_news(machine):
    machine.head.write(f"{HOME}/slow/slow", "#!/bin/sh\nsleep 3\n", 0o755)
    hurried = ["--local", "--only", "site", "--checks-dir", "slow", "--deadline", "1"]
    assert machine.run(*hurried, "--quiet").out == "Incomplete: the deadline passed first.\n"
    assert "new warning[probe.incomplete]: the run was incomplete: the deadline passed first" in machine.run(*hurried, *STATE).out
    assert machine.run(*hurried, *STATE).out == ""
    assert "resolved warning[probe.incomplete]" in machine.run("--local", *STATE).out


def test_run_whose_only_host_is_waived_is_no_pass(make_cluster):
    cluster = make_cluster(2)
    cluster["node1"].stop_sshd()
    cluster.head.write(f"{HOME}/site.toml", '[[waivers]]\nhosts = "node1"\nreason = "it is away"\n')
    result = cluster.run("-w", "node1", "--config", "site.toml", *STATE)
    assert result.status == 1 and "no host was checked" in result.out


def test_finding_of_a_host_that_is_not_named_stays_open(cluster):
    cluster["node1"].root("mv /usr/bin/orted /opt")
    assert "1 new" in cluster.run("hosts", *STATE).out
    cluster["node1"].root("mv /opt/orted /usr/bin")
    assert cluster.run("-w", "node[2-3]", *STATE).out == ""
    assert "1 resolved" in cluster.run("hosts", *STATE).out


@pytest.mark.parametrize("options, others, repair", [
    (["--checks-dir", "checks"], ["--checks-dir", "fewer"], "touch input"), (["--checks-dir", "checks"], [], "touch input"),
    (["--needs", "input"], [], "touch input"), (["--config", "site.toml"], [], ": > site.toml")])
def test_finding_that_a_later_run_does_not_ask_for_stays_open(machine, options, others, repair):
    machine.head.write(f"{HOME}/checks/input", f"#!/bin/sh\ntest -e {HOME}/input\n", 0o755)
    machine.head.write(f"{HOME}/fewer/other", "#!/bin/sh\n", 0o755)
    machine.head.write(f"{HOME}/site.toml", '[expect]\nkernel = "1.0"\n')
    assert "1 new" in machine.run("--local", *options, *STATE).out
    assert machine.run("--local", *others, *STATE).out == ""
    machine.head.run(repair)
    assert "1 resolved" in machine.run("--local", *options, *STATE).out


@pytest.mark.parametrize("earlier", ["", "clustercheck --local --state state", "clustercheck --local --state state; rm *.lock"])
def test_cron_goes_on_after_root_has_run_once(machine, earlier):
    machine.head.run(f"umask 077; {earlier}")
    assert machine.run("--local", *STATE, user="root").status == 0
    later = machine.run("--local", *STATE)
    assert (later.status, later.err, machine.head.root(f"stat -c %U:%G {HOME}/state")) == (0, "", "mpi:mpi\n")


def test_users_link_gets_them_no_file_in_roots_folder(machine):
    machine.head.run("ln -s /etc/profile.d/new.sh state")
    assert machine.run("--local", *STATE, user="root").status == 0
    assert machine.head.root("stat -c %U /etc/profile.d/new.sh") == "root\n"
