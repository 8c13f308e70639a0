"""Differences between hosts, read from synthetic sysfs and procfs trees, and site policy about them."""
from cluster import HOME, hardware
from support import assert_refused, finding, loud, status_of


def test_processor_differences(make_cluster):
    cluster = make_cluster(9)
    odd = {"node1": {"cores": 4}, "node2": {"offline": [7]}, "node3": {"packages": 2}, "node4": {"numa_nodes": 2},
           "node5": {"flags": "avx"}, "node6": {"model": "Test CPU 9001"}}
    for host in cluster.hosts:
        hardware.set_cpu(host, **{"cores": 8} | odd.get(host.name, {}))
    cluster["node7"].start_sshd(wrapper="taskset -c 0")
    result = cluster.check("hosts", "--only", "cpu")
    assert sorted(loud(result)) == [("cpu.core-mismatch", ["node1", "node2"]), ("cpu.model-mismatch", ["node6"]),
                                    ("cpu.narrow-cpuset", ["node7"]), ("cpu.numa-mismatch", ["node4"]),
                                    ("cpu.package-mismatch", ["node3"]), ("cpu.vector-mismatch", ["node5"])]
    assert finding(result, "cpu.offline")["fix"].endswith("chcpu -e 7")


def test_choice_of_reference(make_cluster):
    cluster = make_cluster(5)
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=4, threads=2 if host.name in ("head", "node1") else 1)
    culprits = [loud(cluster.check("hosts", "--reference", who))[0][1] for who in ("head", "majority", "node2")]
    assert culprits == [["node2", "node3", "node4"], ["head", "node1"], ["head", "node1"]]


def test_system_differences(make_cluster):
    cluster = make_cluster(9, shared_home=False)
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2, governor="powersave" if host.name == "node4" else "performance")
        hardware.mount_tree(host, "/sys/kernel/mm", {
            "transparent_hugepage/enabled": "[always] never" if host.name == "node5" else "always [never]"})
    cluster["node1"].write("/etc/os-release", 'PRETTY_NAME="Rocky Linux 9.4"\n')
    hardware.mount_file(cluster["node2"], "/proc/sys/kernel/osrelease", "5.10.0\n")
    hardware.set_memory(cluster["node3"], 0.75)
    hardware.set_memory(cluster["node4"], 0.98)
    cluster["node6"].replace("/etc/passwd", "4242:4242", "4242:4300")
    cluster["node7"].root(r"sed -i 's/\(release version 2\.\)../\199/' $(realpath /usr/lib/*64-linux-gnu/libc.so.6)")
    assert sorted(loud(cluster.check("hosts", "--only", "system"))) == [
        ("system.glibc-mismatch", ["node7"]), ("system.governor-mismatch", ["node4"]),
        ("system.huge-pages-mismatch", ["node5"]), ("system.kernel-mismatch", ["node2"]),
        ("system.memory-mismatch", ["node3"]), ("system.os-mismatch", ["node1"]), ("system.uid-mismatch", ["node6"])]


def test_fabric_differences(make_cluster):
    cluster = make_cluster(9)
    assert status_of(cluster.check(), "fabric") == "skipped"
    ports = {"node1": {"state": "1: DOWN"}, "node2": {"rate": "100 Gb/sec (2X HDR)"}, "node3": {"firmware": "20.1.1"}}
    for host in cluster.hosts:
        hardware.add_infiniband(host, **ports.get(host.name, {}))
        hardware.add_gpus(host, 3 if host.name == "node4" else 4, driver="535.1" if host.name == "node5" else "550.54.15")
    cluster["node6"].root("ip link set eth0 mtu 1400")
    hardware.mount_file(cluster["node7"], "/sys/devices/virtual/net/eth0/speed", "100\n")
    assert sorted(loud(cluster.check("hosts", "--only", "fabric"))) == [
        ("fabric.firmware-mismatch", ["node3"]), ("fabric.gpu-driver-mismatch", ["node5"]),
        ("fabric.gpu-mismatch", ["node4"]), ("fabric.mtu-mismatch", ["node6"]), ("fabric.port-mismatch", ["node1"]),
        ("fabric.rate-mismatch", ["node2"]), ("fabric.speed-mismatch", ["node7"])]


def test_fabric_without_a_subnet_manager(machine):
    hardware.add_infiniband(machine.head, state="2: INIT")
    assert loud(machine.check("--local")) == [("fabric.no-subnet-manager", ["head"])]


CLASSES = """
[classes.gpu]
hosts = "gpu*"
expect = { gpus = 4, threads_per_core = 2 }
[classes.cpu]
hosts = ["head", "node[1-2]"]
expect.threads_per_core = 1
"""


def test_mixed_cluster_gives_one_finding_and_passes_with_classes(make_cluster):
    cluster = make_cluster(["head", "node1", "node2", "gpu1", "gpu2"])
    for host in cluster.hosts[:3]:
        hardware.set_cpu(host, cores=16)
    for host in cluster.hosts[3:]:
        hardware.set_cpu(host, cores=8, threads=2, model="Other CPU")
        hardware.add_gpus(host, 4)
        hardware.set_memory(host, 2)
    (kinds,) = cluster.check().report["findings"]
    assert [detail["label"] for detail in kinds["details"]] == ["head,node[1-2]", "gpu[1-2]"]
    cluster.head.write(f"{HOME}/.config/clustercheck/config.toml", CLASSES)
    assert cluster.check().report["findings"] == []
    hardware.add_gpus(cluster["gpu2"], 3)
    cluster["gpu1"].replace("/etc/hosts", "10.77.0.11", "10.77.0.211")
    assert loud(cluster.check()) == [("policy.unexpected-value", ["gpu2"]), ("dns.wrong-address", ["gpu1"])]


WAIVERS = """
[defaults]
fail-on = "warning"
[severity]
"dns.wrong-address" = "error"
[[waivers]]
code = "ssh.refused"
hosts = "node2"
reason = "in repair"
expires = 2999-01-01
[[waivers]]
code = "tcp.blocked"
hosts = "node1"
reason = "forgotten"
"""


def test_waivers_overrides_and_defaults(cluster):
    cluster.head.write("/etc/clustercheck/config.toml", WAIVERS)
    cluster["node2"].stop_sshd()
    result = cluster.check()
    assert (result.status, result.report["verdict"]) == (0, "pass")
    assert finding(result, "ssh.refused")["waiver_reason"] == "in repair"
    assert "config.toml:11" in finding(result, "policy.unused-waiver")["message"]

    cluster["node3"].stop_sshd()
    assert loud(cluster.check()) == [("ssh.refused", ["node3"])]
    cluster["node3"].start_sshd()
    cluster["node1"].replace("/etc/hosts", "10.77.0.13", "10.77.0.213")
    assert finding(cluster.check(), "dns.wrong-address")["severity"] == "error"
    assert cluster.check("hosts", "--fail-on", "never").status == 0

    cluster.head.replace("/etc/clustercheck/config.toml", "2999", "2001")
    assert {"policy.expired-waiver", "ssh.refused"} <= {code for code, _ in loud(cluster.check())}


def test_site_checks(cluster):
    scripts = {"lines": "echo same=1; echo bios=$(cat /etc/bios)", "json": "echo '{\"slots\": 4, \"name\": \"x\"}'",
               "rule": "test $(hostname) != node1 || { echo 'scratch is not mounted' >&2; exit 3; }",
               "crash": "test $(hostname) != node2 || kill -SEGV $$", "flood": "test $(hostname) != node3 || yes",
               "slow": "test $(hostname) != node3 || sleep 60"}
    for name, script in scripts.items():
        cluster.head.write(f"/opt/site/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    cluster.head.write("/opt/site/binary", cluster.head.path("/usr/bin/true").read_bytes(), 0o755)
    cluster.head.write("/opt/site/README", "not executable")
    for host in cluster.hosts:
        host.write("/etc/bios", "2.1" if host.name == "node2" else "2.4")
    result = cluster.check("hosts", "--checks-dir", "/opt/site")
    assert sorted((one["code"], one["subject"], one["hosts"]) for one in result.report["findings"]) == [
        ("site.broken", "crash", ["node2"]), ("site.broken", "flood", ["node3"]), ("site.broken", "slow", ["node3"]),
        ("site.failed", "rule", ["node1"]), ("site.mismatch", "site.lines.bios", ["node2"])]
    assert "scratch is not mounted" in finding(result, "site.failed")["message"]
    cluster.await_no_leftovers()
    cluster.head.path("/opt/site/rule").chmod(0o777)
    assert_refused(cluster.run("hosts", "--checks-dir", "/opt/site"), "others can write")


def test_each_host_is_shown_with_its_own_core_count(make_cluster):
    cluster = make_cluster(6)
    for host, (cores, threads, model) in zip(cluster.hosts, [(4, 2, "A")] * 3 + [(8, 1, "B"), (8, 1, "B"), (8, 2, "B")]):
        hardware.set_cpu(host, cores=cores, threads=threads, model=f"Test CPU {model}")
    details = finding(cluster.check("hosts", "--only", "cpu"), "cpu.smt-mismatch")["details"]
    assert [(one["label"], one["text"]) for one in details[:2]] == [("node5", "8 cores, 16 threads"),
                                                                    ("node[3-4]", "8 cores, 8 threads")]
