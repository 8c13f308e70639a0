"""Baselines that are kept through upgrades: --subset and --accept."""
import json

import pytest

from cluster import HOME, hardware, slurm
from cluster.cluster import PROGRAM
from support import assert_refused, finding, loud

BASELINE = ["--baseline", "golden.json"]


@pytest.fixture
def site(cluster):
    assert cluster.run("hosts", "--save", "golden.json").status == 0
    return cluster


def upgrade(*hosts):
    for host in hosts:
        host.write("/etc/os-release", "PRETTY_NAME=Next\n")


def saved(cluster, attribute="os"):
    snapshot = json.loads(cluster.head.read(f"{HOME}/golden.json"))
    column = next(one for one in snapshot["attributes"] if one["name"] == attribute)
    return {snapshot["job"]["hosts"][host]["name"]: entry["value"] for entry in column["values"] for host in entry["hosts"]}


def upgraded(cluster):
    return sorted(name for name, value in saved(cluster).items() if value == "Next")


def test_subset_is_held_against_its_own_entries(site):
    assert finding(site.check("-w", "node2", *BASELINE), "baseline.host-gone")["hosts"] == ["node1", "node3"]
    assert site.check("-w", "node2", *BASELINE, "--subset").report["verdict"] == "pass"
    upgrade(site["node2"])
    assert loud(site.check("-w", "node2", *BASELINE, "--subset")) == [("baseline.drift", ["node2"])]
    by_address = site.check("-w", site["node1"].address, *BASELINE, "--subset")
    assert (by_address.status, by_address.report["verdict"]) == (1, "incomplete")


def test_subset_resolves_nothing_on_other_hosts(site):
    upgrade(site["node1"])
    assert "new error[baseline.drift]" in site.run("hosts", *BASELINE, "--state", "state").out
    assert site.run("-w", "node2", *BASELINE, "--subset", "--state", "state").out == ""


def test_upgrade_is_accepted_while_a_node_is_drained(make_cluster):
    site = make_cluster(5)
    slurm.start_slurm(site, sshd=True, memory_mib=2000)
    nightly = ["--partition", "all", *BASELINE]
    assert site.run("--partition", "all", "--save", "golden.json").status == 0
    slurm.set_state(site, "node4", "DRAIN")
    upgrade(*site.nodes[:3])
    accepted = site.run(*nightly, "--accept")
    assert accepted.status == 0 and "Kept, and not checked: node4." in accepted.out, accepted
    assert "Changed: operating system on node[1-3]: was Debian" in accepted.out.replace("Ubuntu", "Debian")
    assert upgraded(site) == ["node1", "node2", "node3"] and loud(site.check(*nightly)) == []

    repaired = ["-w", "node4", *BASELINE, "--subset"]
    assert loud(site.check(*repaired)) == [("baseline.left-behind", ["node4"])]
    upgrade(site["node4"])
    assert loud(site.check(*repaired)) == [("baseline.drift", ["node4"])]
    assert site.run(*repaired, "--accept").status == 0 and loud(site.check(*repaired)) == []
    assert site.check("--from", "golden.json").report["verdict"] == "pass"


def test_rollback_leaves_no_host_behind(site):
    release = site.head.root("cat /etc/os-release")
    for content in ["PRETTY_NAME=Next\n", release] * 3:
        for node in site.nodes[:2]:
            node.write("/etc/os-release", content)
        assert site.run("-w", "node[1-2]", *BASELINE, "--accept").status == 0
    assert loud(site.check("hosts", *BASELINE)) == []


def test_host_that_was_not_reached_keeps_its_entry(site):
    before = saved(site, "host_key")
    upgrade(*site.hosts)
    site["node2"].stop_sshd()
    result = site.check("hosts", *BASELINE, "--accept")
    assert (result.status, loud(result)) == (1, [("ssh.refused", ["node2"])])
    assert "Kept, and not checked: node2." in result.report["accepted"]
    assert upgraded(site) == ["head", "node1", "node3"] and saved(site, "host_key") == before


def test_some_checks_accept_only_their_own_values(site):
    before = saved(site, "memory_mib")
    hardware.set_memory(site["node1"], 0.5)
    assert "No value has changed." in site.run("hosts", *BASELINE, "--accept", "--only", "cpu").out
    assert saved(site, "memory_mib") == before


def test_network_that_was_removed_leaves_the_baseline(cluster):
    cluster.add_network("10.88.0")
    cluster.run("hosts", "--save", "golden.json")
    for host in cluster.hosts:
        host.root("ip link set eth1 down")
    assert "No longer there: " in cluster.run("-w", "node1", *BASELINE, "--accept").out
    assert sorted(saved(cluster, "mtu.10.88.0.0/24")) == ["node2", "node3"]
    cluster.run("hosts", *BASELINE, "--accept", "--only", "cpu")
    assert sorted(saved(cluster, "mtu.10.88.0.0/24")) == ["node2", "node3"]
    cluster.run("hosts", *BASELINE, "--accept")
    assert "10.88.0.0/24" not in str(cluster.check("hosts", *BASELINE).report["left_out"])
    assert len(saved(cluster, "mtu.10.77.0.0/24")) == 4


def test_new_host_is_added(cluster):
    cluster.run("-w", "head,node1", "--save", "golden.json")
    assert "Added: node3." in cluster.run("-w", "node3", *BASELINE, "--accept").out
    assert sorted(saved(cluster)) == ["head", "node1", "node3"]
    assert cluster.check("-w", "head,node1,node3", *BASELINE).report["findings"] == []


def test_overlapping_runs_lose_no_host(site):
    upgrade(*site.nodes)
    for node in site.nodes:
        site.run("-w", node.name, "--save", node.name)
    runs = [site.start("--from", node.name, *BASELINE, "--accept") for node in site.nodes]
    assert [run.wait().status for run in runs] == [0, 0, 0] and upgraded(site) == ["node1", "node2", "node3"]


def test_file_is_replaced_whole_or_not_at_all(site):
    site.head.root(f"ln {HOME}/golden.json {HOME}/reader")
    before = site.head.read(f"{HOME}/reader")
    upgrade(site["node1"])
    cut_short = site.head.run("trap '' XFSZ; clustercheck hosts --save run.json >/dev/null; ulimit -f 8; "
                              "clustercheck --from run.json --baseline golden.json --accept --quiet")
    assert cut_short.status == 1 and "was left as it is" in cut_short.err and site.head.read(f"{HOME}/golden.json") == before
    assert site.run("hosts", *BASELINE, "--accept").status == 0
    assert site.head.read(f"{HOME}/reader") == before != site.head.read(f"{HOME}/golden.json")


def test_node_accepts_itself(site):
    node = site["node1"]
    node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    upgrade(node)
    assert node.run(["clustercheck", "--local", *BASELINE, "--accept"]).status == 0
    assert upgraded(site) == ["node1"] and "baseline.drift" not in site.run("hosts", *BASELINE).out


def test_what_cannot_be_accepted_is_refused(site):
    for option in ("--accept", "--subset"):
        assert_refused(site.run("hosts", option), option, "--baseline")
    assert_refused(site.run("hosts", *BASELINE, "--accept", "--redact"), "real names")
    assert_refused(site.run("hosts", *BASELINE, "--accept", "--save", "golden.json"), "only one")
    assert_refused(site.run("--image", *BASELINE, "--accept"), "an image", "a cluster")


def test_host_with_an_error_is_refused_and_the_others_are_accepted(site):
    upgrade(*site.nodes)
    site["node2"].root("rm /usr/bin/orted")
    result = site.check("hosts", *BASELINE, "--accept")
    assert result.status == 1 and upgraded(site) == ["node1", "node3"]
    assert result.report["accepted"][-1] == "Not accepted, for errors other than drift: node2 (mpi.daemon-missing)."
    site.head.write(f"{HOME}/site.toml", '[[waivers]]\nhosts = "node2"\nreason = "it runs no jobs"\n')
    assert site.run("hosts", *BASELINE, "--accept", "--config", "site.toml").status == 0 and "node2" in upgraded(site)


def test_hosts_last_network_leaves_the_baseline(machine):
    machine.run("--local", "--save", "golden.json")
    machine.head.root("ip link set eth0 down")
    assert "No longer there: " in machine.run("--local", *BASELINE, "--accept").out
    assert "mtu.10.77" not in machine.head.read(f"{HOME}/golden.json")


@pytest.mark.parametrize("owner, user", [("mpi:users", "root"), ("daemon:mpi", "mpi")])
def test_baseline_keeps_its_owner_group_and_mode(machine, owner, user):
    machine.run("--local", "--save", "golden.json")
    machine.head.root(f"cd {HOME}; chown {owner} golden.json; chmod 660 golden.json")
    upgrade(machine.head)
    assert machine.run("--local", *BASELINE, "--accept", user=user).status == 0 and upgraded(machine) == ["head"]
    assert machine.head.root(f"stat -c '%U:%G %a' {HOME}/golden.json*") == f"{owner} 660\n"
