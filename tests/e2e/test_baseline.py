"""Drift and cron."""
import signal

import pytest

from cluster import hardware
from cluster.cluster import PROGRAM
from support import finding, loud


def drift(result):
    return {one["subject"]: one for one in result.report["findings"] if one["code"] == "baseline.drift"}


def test_drift_of_a_cluster(make_cluster):
    cluster = make_cluster(6)
    assert cluster.run("hosts", "-x", "node5", "--save", "golden.json").status == 0
    cluster["node1"].root("head -c 50M /dev/zero > /tmp/big")
    unchanged = cluster.check("hosts", "--baseline", "golden.json")
    assert loud(unchanged) == [] and finding(unchanged, "baseline.new-host")["hosts"] == ["node5"]

    cluster["node1"].new_host_key()
    cluster["node1"].start_sshd()
    cluster.trust_keys()
    cluster.add_network("10.88.0", [cluster["node2"]])
    hardware.set_memory(cluster["node3"], 0.5)
    result = cluster.check("-w", "head,node[1-3]", "--baseline", "golden.json")
    assert {subject: one["hosts"] for subject, one in drift(result).items()} == {
        "host_key": ["node1"], "addresses": ["node2"], "memory_mib": ["node3"]}
    assert "10.88.0.12/24" in drift(result)["addresses"]["message"]
    assert (result.status, finding(result, "baseline.host-gone")["hosts"]) == (1, ["node4"])


def test_one_machine_against_a_golden_node(cluster):
    node = cluster["node1"]
    assert cluster.run("--local", "--save", "golden.json").status == 0
    node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    node.stop_sshd()
    node.root("ip link delete eth0")
    gate = ["clustercheck", "--local", "--baseline", "golden.json", "--format", "json"]
    assert loud(node.run(gate)) == []
    hardware.set_memory(node, 0.5)
    assert list(drift(node.run(gate))) == ["memory_mib"]
    node.root("rm /etc/ssh/ssh_host_*; : > /etc/machine-id; rm -f /var/lib/dbus/machine-id")
    as_image = node.run([*gate, "--image"])
    assert loud(as_image) == [] and {"memory_mib", "kernel", "hostname"} <= set(as_image.report["left_out"])


def cron(cluster, *arguments):
    """As cron would: no environment, and no standard input."""
    return cluster.head.run(f"exec env -i /usr/local/bin/clustercheck hosts --state state {' '.join(arguments)} <&-")


def test_cron_reports_a_fault_and_its_repair_once(cluster):
    def silent(status):
        result = cron(cluster)
        return (result.status, result.out, result.err) == (status, "", "")

    assert silent(0) and silent(0)
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    first = cron(cluster)
    assert first.out.startswith("clustercheck: 1 new, 0 changed, 0 resolved") and "new error[tcp.blocked]" in first.out
    assert silent(1)

    cluster["node2"].stop_sshd()
    assert cron(cluster).out.startswith("clustercheck: 1 new, 0 changed, 0 resolved")
    cluster["node2"].start_sshd()
    assert "resolved error[ssh.refused]" in (back := cron(cluster).out) and "tcp.blocked" not in back
    assert cron(cluster, "--skip tcp").out == ""

    cluster["node2"].root("nft flush ruleset")
    repaired = cron(cluster)
    assert repaired.status == 0 and "resolved error[tcp.blocked]" in repaired.out
    assert silent(0)


def test_what_was_not_looked_at_is_not_resolved(cluster):
    cluster.list_hosts(["node1", "node2", "node3"])
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    assert "tcp.blocked" in cron(cluster).out
    assert cron(cluster, "--ignore tcp.blocked").out == ""
    for name in ("node1", "node3"):
        cluster[name].stop_sshd()
    assert "0 resolved" in cron(cluster).out


def test_baseline_saved_while_a_host_was_down_says_so(cluster):
    cluster["node2"].stop_sshd()
    cluster.run("hosts", "--save", "golden.json")
    cluster["node2"].start_sshd()
    assert loud(cluster.check("hosts", "--baseline", "golden.json")) == [("baseline.new-host", ["node2"])]


def test_settling_and_changed_values(cluster):
    def release(name):
        cluster["node1"].write("/etc/os-release", f"PRETTY_NAME={name}\n")
        return cron(cluster, "--settle 2").out

    original = cluster["node1"].root(". /etc/os-release; echo \"$PRETTY_NAME\"").strip()
    assert [release("Other"), release(original), release("Other")] == ["", "", ""]
    assert "new warning[system.os-mismatch]" in release("Other")
    assert "changed warning[system.os-mismatch]" in release("Third")


@pytest.mark.parametrize("settle, reports", [(1, ["new", "resolved", "new", "resolved", "new"]), (2, ["", "", "", "", "new"])])
def test_fault_that_comes_and_goes_is_reported_once(make_cluster, settle, reports):
    cluster = make_cluster(2)
    cluster.run("hosts", "--save", "good")
    cluster["node1"].write("/etc/os-release", "PRETTY_NAME=Other\n")
    cluster.run("hosts", "--save", "bad")

    def nights(*runs):
        return [cluster.check("--from", run, "--state", "state", "--settle", settle).report["changes"] for run in runs]

    first = nights("bad", "good", "bad", "good", "bad")
    assert ["".join(change["change"] for change in night) for night in first] == reports
    assert "comes and goes" in str(first[-1])
    assert not any(nights("good", "bad", "good", "good", "bad", *["good"] * 9))
    assert [[change["change"] for change in night] for night in nights("good", "good")] == [["resolved"], []]


def test_overlapping_and_killed_runs_keep_the_state_whole(cluster):
    cluster["node2"].stop_sshd()
    runs = [cluster.start("hosts", "--state", "state") for _ in range(4)]
    assert sum("new error" in run.wait().out for run in runs) == 1
    cluster.run("hosts", "--save", "run.json")
    for delay in range(1, 30):
        cluster.head.run(["timeout", "-s", signal.SIGKILL.value, f"0.{delay:03}", "clustercheck", "--from", "run.json",
                          "--state", "state"])
    assert cron(cluster).out == ""
