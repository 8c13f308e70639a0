"""A node that checks itself, alone and as Slurm's health check."""
from pathlib import Path

import pytest

from cluster import HOME, hardware, slurm
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from support import finding, loud

EXAMPLES = Path(__file__).parents[2] / "examples/slurm"
GOLDEN = "/etc/clustercheck/golden.json"


def with_rules(cluster, rules, *arguments):
    cluster.head.write(f"{HOME}/site.toml", f"[expect]\n{rules}\n")
    return cluster.check("--local", "--config", "site.toml", *arguments)


def test_required_mount_that_hangs(machine):
    hardware.hang_mount(machine.head, "/scratch")
    result = with_rules(machine, 'mount."/scratch" = "*"')
    assert (result.status, loud(result)) == (1, [("paths.hung-mount", ["head"])])
    assert "/scratch does not respond" in machine.run("--local", "--config", "site.toml", "--quiet").out


def test_bounds_on_free_space_and_inodes(machine):
    machine.head.root("mkdir /data; mount -t tmpfs -o size=40g,nr_inodes=100 tmpfs /data; mkdir /data/sub; "
                      "cd /data; touch $(seq 78)")
    for rule, holds in [('free_space."/data" = ">=39G"', True), ('free_space."/data/sub" = ">=41 GiB"', False),
                        ('free_space."/data" = ">=90%, <1T"', True), ('free_inodes."/data" = ">=20"', True),
                        ('free_inodes."/data" = ">20"', False), ('free_inodes."/data" = ">=25%"', False),
                        ('free_space."/gone" = ">=1M"', False)]:
        assert loud(with_rules(machine, rule)) == [("policy.unexpected-value", ["head"])] * (not holds), rule
    for vague in ('">=100"', '"20G"'):
        assert ">=20G" in finding(with_rules(machine, f'free_space."/data" = {vague}'), "policy.unexpected-value")["fix"]


def test_free_space_is_neither_drift_nor_news_each_night(machine):
    machine.head.root("mkdir /data; mount -t tmpfs -o size=10m tmpfs /data")
    rule = 'free_space."/data" = ">=1G"'
    assert len(with_rules(machine, rule, "--save", "golden.json", "--state", "state").report["changes"]) == 1
    machine.head.root("head -c 3M /dev/zero > /data/file")
    later = with_rules(machine, rule, "--baseline", "golden.json", "--state", "state")
    assert later.report["changes"] == [] and "is 7 MiB (70.0%)" in later.report["findings"][0]["message"]


@pytest.mark.parametrize("golden", [["hosts"], ["--local"]])
def test_link_that_the_baseline_had(make_cluster, golden):
    cluster = make_cluster(2)
    cluster.add_network("10.88.0")
    cluster.add_network("10.88.0", bridge="third", device="eth2")
    cluster.add_docker0(running=True)
    cluster.run(*golden, "--save", "golden.json")
    node = cluster["node1"]
    node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)

    def lost():
        cluster.settle()
        report = node.run(["clustercheck", "--local", "--baseline", "golden.json", "--format", "json"]).report
        return [(one["code"], one["subject"]) for one in report["findings"] if one["severity"] == "error"]

    node.root("ip link delete docker0")
    del node.ports["docker0"]
    assert lost() == []
    cluster.switch.root(f"ip link set {node.ports['eth1']} down")
    assert lost() == [("baseline.link-down", "eth1")]
    cluster.add_network("169.254.3", [node], bridge="service", device="usb0")
    node.root("ip link set eth0 down")
    assert lost() == [("baseline.link-down", "eth0"), ("baseline.link-down", "eth1")]


def test_dead_munge(make_cluster):
    cluster = make_cluster(2)
    slurm.start_slurm(cluster)
    cluster["node1"].write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    assert cluster.run("--local", "--save", "golden.json").status == 0
    for host in cluster.hosts:
        slurm.stop_daemon(host, "/run/munge/munged.pid")
    assert loud(cluster["node1"].run(["clustercheck", "--local", "--format", "json"])) == [("slurm.munge-down", ["node1"])]
    # The head has no slurmd, so only its baseline says that munge should run.
    assert loud(cluster.check("--local")) == []
    assert "munge" in finding(cluster.check("--local", "--baseline", "golden.json"), "baseline.drift")["message"]


def test_dead_munge_that_slurm_does_not_use(make_cluster):
    cluster = make_cluster(2)
    slurm.start_slurm(cluster)
    node = cluster["node1"]
    node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    node.write("/usr/local/bin/munge", "#!/bin/sh\nexit 1\n", 0o755)
    assert loud(node.run(["clustercheck", "--local", "--format", "json"])) == []


def test_example_as_slurms_health_check(make_cluster):
    cluster = make_cluster(2)
    node = cluster["node1"]
    node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    node.write("/etc/slurm/example", (EXAMPLES / "health-check").read_text(), 0o755)
    for host in cluster.hosts:
        host.write("/etc/slurm/health-check", "#!/bin/sh\n/etc/slurm/example\necho >> /run/checks\n", 0o755)
    node.root(f"mkdir /etc/clustercheck; clustercheck --local --save {GOLDEN}; : > /run/checks")
    slurm.start_slurm(cluster, settings="HealthCheckProgram=/etc/slurm/health-check\nHealthCheckInterval=1")

    def state_after_checks():
        # The first of these may have begun before the last change.
        enough = len(node.read("/run/checks")) + 2
        wait_until(lambda: len(node.read("/run/checks")) >= enough, "two health checks", 60)
        return cluster.head.root("sinfo -h -N -o '%t %E'").strip().replace("*", "")

    assert state_after_checks() == "idle none"
    release = node.root("cat /etc/os-release")
    node.write("/etc/os-release", "PRETTY_NAME=Other\n")
    assert state_after_checks().startswith("drain clustercheck: error[baseline.drift]: operating system on node1 differs")
    node.write("/etc/os-release", release)
    assert state_after_checks() == "idle none"

    slurm.set_state(cluster, "node1", "DRAIN", "fan is loud")
    assert state_after_checks() == "drain fan is loud"
    node.root(f"rm {GOLDEN}")
    assert state_after_checks() == "drain fan is loud"
    slurm.set_state(cluster, "node1", "RESUME")
    assert (state := state_after_checks()).startswith("drain clustercheck: ") and GOLDEN in state


def test_example_for_nhc_gives_the_cause(machine):
    """NHC itself is imitated by its function `die`."""
    machine.head.write(f"{HOME}/script", (EXAMPLES / "clustercheck.nhc").read_text())
    machine.run("--local", "--save", "golden.json")
    as_nhc = ["bash", "-c", 'die() { echo "$2"; }; . ./script; check_clustercheck --baseline golden.json']
    assert machine.head.run(as_nhc).status == 0
    machine.head.write("/etc/os-release", "PRETTY_NAME=Other\n")
    failed = machine.head.run(as_nhc)
    assert failed.status == 1 and "operating system on head differs" in failed.out and failed.out.count("\n") == 1
