"""A node that checks itself."""
import pytest

from cluster import HOME, hardware, slurm
from cluster.cluster import PROGRAM
from support import finding, loud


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


@pytest.mark.parametrize("damage, code, words", [
    ("chmod 755 /tmp", "system.closed-to-users", "/tmp"), ("chmod 755 /dev/shm", "system.closed-to-users", "/dev/shm"),
    ("mount -o remount,ro /tmp", "paths.read-only", "/tmp"), ("touch /etc/nologin", "system.logins-closed", "/etc/nologin"),
    ("chmod 700 /usr/bin/bash", "system.tool-missing", "bash has mode 700"),
    ("chmod 600 /usr/lib/*/libopen-rte.so.40.*", "mpi.closed-to-users", "libopen-rte"),
    ("rm /usr/lib/*/openmpi/lib/openmpi3/mca_btl_tcp.so", "mpi.image-incomplete", "head lacks")])
def test_root_judges_the_node_for_its_users(machine, damage, code, words):
    assert loud(machine.check("--local", user="root", cwd="/")) == []
    machine.head.root(damage)
    result = machine.check("--local", user="root", cwd="/")
    assert (result.status, loud(result)) == (1, [(code, ["head"])]) and words in finding(result, code)["message"]


def test_roots_own_launch_is_not_judged_for_others(machine):
    machine.head.root("chmod 755 /tmp; touch /etc/nologin")
    assert loud(machine.check("--", "mpirun", "--allow-run-as-root", "-n", "1", "true", user="root", cwd="/")) == []


@pytest.mark.parametrize("edit, severity", [
    ("s/^Version: .*/&+deb12u9/", "warning"), ("s/^Version: .*/&~rc1/", "error"), ("s/^Package: .*/Package: other/", "error")])
def test_newer_packages_can_be_allowed(machine, edit, severity):
    machine.run("--local", "--save", "golden.json")
    machine.head.root(f"sed -i '/^Package: bash$/,/^$/{edit}' /var/lib/dpkg/status; echo >> /usr/bin/orted")

    def drift(*options):
        return {one["subject"]: one["severity"] for one in machine.check("--local", "--baseline", "golden.json", *options)
                .report["findings"] if one["code"] == "baseline.drift"}

    assert drift() == {"installed_packages": "error", "mpi_files": "error"}
    assert drift("--allow-updates") == {"installed_packages": severity, "mpi_files": severity}
