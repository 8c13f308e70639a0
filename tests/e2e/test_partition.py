"""From a login node, against real Slurm."""
import json

import pytest

from cluster import HOME, hardware, slurm
from cluster.host import wait_until
from support import assert_refused, finding, loud


@pytest.fixture
def site(make_cluster):
    cluster = make_cluster(5)
    slurm.start_slurm(cluster, sshd=True, memory_mib=2000)
    return cluster


def test_a_week_in_small(site):
    def night():
        result = site.head.run("exec env -i /usr/local/bin/clustercheck --partition all --state state --baseline golden.json <&-")
        assert result.err == ""
        return result.status, result.out

    assert site.run("--partition", "all", "--save", "golden.json").status == 0
    assert night() == night() == (0, "")

    slurm.set_state(site, "node1", "DRAIN", "fan is loud")
    site["node1"].root("ip link set eth0 down")
    assert night() == (0, "")

    slurm.stop_daemon(site["node2"], "/run/slurm/slurmd.pid")
    status, report = night()
    assert status == 1 and report.startswith("clustercheck: 1 new, 0 changed, 0 resolved")
    assert "new error[slurm.slurmd-down]: slurmd does not work on node2" in report
    assert night() == (1, "")

    slurm.set_state(site, "node2", "DOWN")
    assert night() == (0, "")
    assert loud(site.check("-w", "node2", "--mpi", "slurm")) == [("slurm.slurmd-down", ["node2"])]
    site["node2"].root("slurmd")
    assert loud(site.check("-w", "node2", "--mpi", "slurm")) == []
    assert night() == (0, "")

    slurm.set_state(site, "node2", "RESUME")
    slurm.await_idle(site, "node2")
    status, report = night()
    assert status == 0 and report.startswith("clustercheck: 0 new, 0 changed, 1 resolved")
    assert night() == (0, "")


def test_nodes_out_of_service_are_listed_and_left_alone(site):
    slurm.set_state(site, "node1", "DRAIN", "fan State=IDLE <b>")
    slurm.set_state(site, "node3", "DOWN", "no power")
    site.head.root("scontrol create reservation StartTime=now Duration=60 Nodes=node4 Flags=MAINT Users=root")
    wait_until(lambda: site.head.root("sinfo -h -t maint -o %N"), "the maintenance to begin", 60)
    states = site.head.root("sinfo -h -N -o '%N %T %E'")
    result = site.check("--partition", "all", "--report", "html=page", "--report", "prometheus=metrics")
    assert (result.report["verdict"], [(one["name"], one["slots"]) for one in result.report["hosts"]]) == ("pass", [("node2", 2)])
    note = finding(result, "probe.out-of-service")
    assert note["hosts"] == ["node1", "node3", "node4"] and "no power" in str(note) and "fan State=IDLE <b>" in str(note)
    assert "Accepted" not in site["node1"].read("/run/sshd.log") and site.head.root("sinfo -h -N -o '%N %T %E'") == states
    page = site.head.read(f"{HOME}/page")
    assert page.index("Not checked: 3 hosts") < page.index("<h2>Findings") and "<b>" not in page
    assert 'clustercheck_host_reached{host="node2"} 1\n' in site.head.read(f"{HOME}/metrics")
    assert_refused(site.run("--partition", "all,gpu"), "'gpu'", "are all")
    assert_refused(site.run("--partition", "all", "hosts"), "cannot be combined")
    slurm.stop_daemon(site.head, "/run/slurm/slurmctld.pid")
    assert_refused(site.run("--partition", "all", "--timeout", "2"), "cannot ask Slurm")


def test_partition_that_is_wholly_out_of_service_is_an_error_and_keeps_its_baseline(site):
    nightly = ["--partition", "all", "--baseline", "golden.json"]
    assert site.run("--partition", "all", "--save", "golden.json").status == 0
    golden = site.head.read(f"{HOME}/golden.json")
    slurm.set_state(site, "node[1-4]", "DRAIN", "maintenance")
    night = site.run(*nightly, "--state", "state", "--save", "run.json",
                     "--report", "html=page", "--report", "prometheus=metrics")
    assert night.status == 1 and "new error[policy.lost-capacity]: all nodes of the partition all are down" in night.out
    assert 'clustercheck_verdict{verdict="fail"} 1' in site.head.read(f"{HOME}/metrics")
    assert finding(site.check("--from", "run.json"), "probe.out-of-service")["hosts"] == [node.name for node in site.nodes]
    slurm.set_state(site, "node[1-3]", "RESUME")
    slurm.await_idle(site, "node3")
    assert "it would lose node4" in site.run(*nightly, "--save", "golden.json").err
    assert site.head.read(f"{HOME}/golden.json") == golden
    assert site.run(*nightly, "--save", "golden.json", "-x", "node4").status == 0


def test_one_partition_that_is_down_among_others(site):
    site.head.root("scontrol create PartitionName=gpu Nodes=node4")
    slurm.set_state(site, "node4", "DOWN")
    nightly = ["--partition", "all,gpu", "--state", "state"]
    assert finding(site.check(*nightly), "policy.lost-capacity")["subject"] == "gpu"
    assert site.run("--partition", "all", "--state", "state").out == ""
    without_hosts = site.check("--partition", "all", "-x", "node[1-3]")
    assert (without_hosts.status, without_hosts.report["verdict"], loud(without_hosts)) == (1, "incomplete", [])
    slurm.set_state(site, "node4", "RESUME")
    slurm.await_idle(site, "node4")
    assert "1 resolved" in site.run(*nightly).out


def test_daemons_that_do_not_work(site):
    for name in ("node1", "node2"):
        slurm.stop_daemon(site[name], "/run/munge/munged.pid")
    site["node2"].root(f"head -c 128 /dev/urandom > /run/munge/key; {slurm.START_MUNGE}")
    site["node3"].kill([slurm.slurmd_pid(site["node3"])], "STOP")
    assert sorted(loud(site.check("--partition", "all"))) == [
        ("slurm.controller-unreachable", ["node2"]), ("slurm.munge-down", ["node1"]), ("slurm.slurmd-down", ["node3"])]


def test_gpus_whose_driver_has_not_loaded(make_cluster):
    site = make_cluster(2)
    slurm.start_slurm(site, gpus=True, sshd=True, memory_mib=2000)
    site["node1"].root("mount -t tmpfs tmpfs /sys/bus; mkdir -p /sys/bus/pci/devices/0000:3b:00.0")
    unknown = site.run("--partition", "all")
    assert unknown.status == 0 and "Slurm believes that node1 has GPUs" in unknown.out
    site["node1"].root("cd /sys/bus/pci/devices/*; echo 0x030200 > class; echo 0x10de > vendor")
    assert loud(site.check("--partition", "all")) == [("slurm.less-hardware", ["node1"])]


def test_less_hardware_than_slurm_believes(make_cluster):
    site = make_cluster(5)
    slurm.start_slurm(site, gpus=True, sshd=True, memory_mib=2000)
    for node in site.nodes:
        hardware.set_cpu(node, cores=1 if node.name == "node1" else 2)
        hardware.add_gpus(node, 1 if node.name == "node2" else 2)
    hardware.mount_file(site["node3"], "/proc/meminfo", "MemTotal: 1024000 kB\n")
    result = site.check("--partition", "all", "--write-fixes", "fixes")
    assert sorted(loud(result)) == [("slurm.less-hardware", [name]) for name in ("node1", "node2", "node3")]
    assert "node3 has 1000 MiB of memory, and Slurm believes 2000" in json.dumps(result.report)
    assert site.head.root("sinfo -h -t drain -o %N") == ""
    site.head.root(["sh", f"{HOME}/fixes"])
    assert site.head.root("sinfo -h -t drain -o %N") == "node[1-3]\n"
