"""Hosts are checked while others are awaited, and a terminal hears of faults at once. The benchmark has the times."""
import json
import shlex

from cluster import HOME, slurm
from cluster.host import wait_until
from real_launches import APP, check, with_program
from scenarios.host_faults import host_key_changed
from scenarios.network_faults import firewall_drop
from scenarios.unknown_faults import on_one_host_only
from support import loud


def hold_login(cluster, name):
    """Returns the function that lets the login go on."""
    on_one_host_only(cluster, name, "until [ -e ~/go ]; do sleep 0.1; done")
    return lambda: cluster.head.write(f"{HOME}/go", "")


def on_terminal(cluster, words):
    """What the terminal shows goes to the file `screen` as it comes."""
    command = f"stty cols 150; clustercheck {words}"
    cluster.head.write(f"{HOME}/screen", "")
    return cluster.type(["script", "-qfec", command, "screen"], {"TERM": "xterm"})


def test_late_host_is_checked_like_the_others_and_none_is_asked_twice(cluster):
    cluster.head.write(f"{HOME}/checks/count", '#!/bin/sh\necho x >>"$HOME/ran-on-$(hostname)"\n', 0o755)
    let_go = hold_login(cluster, "node2")
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    run = cluster.start("hosts", "--timeout", "100", "--checks-dir", "checks", "--format", "json", "--save", "run.json")
    wait_until(cluster.head.path(f"{HOME}/ran-on-node3").exists, "node3 to be checked while node2 logs in", 60)
    let_go()
    result = run.wait()
    assert loud(result) == [("tcp.blocked", ["node2"])] and result.report["unchecked_hosts"] == []
    assert [cluster.head.read(f"{HOME}/ran-on-{host.name}") for host in cluster.hosts] == ["x\n"] * 4
    assert cluster.check("--from", "run.json").report["checks"] == result.report["checks"]


def test_terminal_shows_each_fault_once_before_the_run_ends(make_cluster):
    cluster = make_cluster(6)
    let_go = hold_login(cluster, "node5")
    host_key_changed(cluster)
    cluster["node3"].firewall("tcp dport 22 accept", "reject")
    run = on_terminal(cluster, "hosts --timeout 100")
    lines = ["seen[ssh.changed-key]: the host key of node2 has changed", "seen[tcp.blocked]: connections to node3"]
    wait_until(lambda: all(line in cluster.head.read(f"{HOME}/screen") for line in lines), "the faults to be shown", 60)
    let_go()
    shown = run.wait().out
    assert shown.count("seen[") == 2 and shown.index("seen[tcp.blocked]") < shown.index("error[tcp.blocked]")


def test_terminal_shows_what_is_being_tried(cluster):
    line = shlex.join(["mpirun", "--hostfile", "hosts", "--map-by", "sockt", APP])
    shown = on_terminal(with_program(cluster), f"--timeout 30 -- {line}").wait().out
    assert "seen[trial.failed]: the trial launch failed" in shown and "trying without --map-by sockt on all hosts" in shown


def test_trial_does_not_wait_out_a_dropped_port(cluster):
    firewall_drop(cluster)
    result = check(with_program(cluster), f"mpirun --hostfile hosts {APP}", "--timeout", "30", "--save", "run.json")
    assert loud(result) == [("tcp.blocked", ["node2"])] and result.report["trial"]["summary"] == "the trial launch hung"
    looks = json.loads(cluster.head.read(f"{HOME}/run.json"))["results"]["trial.watch/given"]
    assert min(look["facts"]["quiet_ms"] for look in looks) < 30_000
    assert cluster.check("--from", "run.json").report["trial"] == result.report["trial"]


def test_host_without_gzip_gets_the_probe_as_it_is(cluster):
    cluster["node2"].root("rm /usr/bin/gzip")
    assert cluster.check().report["verdict"] == "pass"
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    # node1 keeps its probe, and has to pass over the one that the others get.
    for name in ("node2", "node3"):
        cluster[name].root("rm -r /tmp/.clustercheck-*")
    assert cluster.check("--mpi", "slurm").report["unchecked_hosts"] == []
    cluster["node3"].root("rm -r /tmp/.clustercheck-*")
    assert cluster.check("--mpi", "slurm").report["unchecked_hosts"] == []
