"""Mounts, the same software everywhere, bounds, and waivers that hold."""
import re

from cluster import HOME, hardware
from support import finding, loud


def configure(cluster, content):
    cluster.head.write("/etc/clustercheck/config.toml", content)


def test_shared_directory_that_one_host_has_not_mounted(cluster):
    node = cluster["node2"]
    node.root(f"cp -a {HOME} /run/copy; umount {HOME}; cp -a /run/copy/. {HOME}")
    result = cluster.check()
    assert loud(result) == [("paths.not-mounted", ["node2"])] and finding(result, "paths.not-mounted")["subject"] == HOME
    # Local scratch space is no shared file system.
    for host in cluster.hosts:
        host.root("mkdir /scratch" if host is node else "mkdir /scratch; mount -t tmpfs tmpfs /scratch")
    assert [one["subject"] for one in cluster.check(f"{HOME}/hosts", cwd="/scratch").report["findings"]] == [HOME]


def test_expected_mounts(cluster):
    configure(cluster, '[expect]\n"mount./data" = "tmp*"\n"mount_options./data" = "rw,nosuid"\n')
    for host, how in zip(cluster.hosts, ["tmpfs -o nosuid", "tmpfs -o ro,nosuid", "ramfs -o nosuid", None]):
        host.root("mkdir /data" + (f"; mount -t {how} none /data" if how else ""))
    headlines = sorted(one["message"] for one in cluster.check().report["findings"])
    assert headlines[0] == "mount./data is ramfs or the like on node[2-3], expected tmp*" and len(headlines) == 2
    assert re.fullmatch(r"mount_options\./data is ro,nosuid\S* on node1, expected rw,nosuid", headlines[1])


def test_host_that_an_update_left_behind(cluster):
    cluster["node2"].root("echo >> $(realpath /usr/lib/*/libmpi.so.40)")
    assert loud(cluster.check("hosts", "--save", "golden.json")) == [("mpi.library-differs", ["node2"])]
    assert loud(cluster.check("hosts", "--baseline", "golden.json")) == [("mpi.library-differs", ["node2"])]
    configure(cluster, '[classes.old]\nhosts = "node2"\n')
    assert loud(cluster.check()) == []


def test_bounds_and_patterns(cluster):
    cluster.head.write("/opt/site/disk", "#!/bin/sh\necho free=$(cat /etc/free)\n", 0o755)
    for host in cluster.hosts:
        host.write("/etc/free", "9000" if host.name == "node1" else "20000.5")
        hardware.mount_file(host, "/proc/sys/kernel/osrelease", "6.10.2\n" if host.name == "node3" else "6.1.0-18\n")
    configure(cluster, '[expect]\nkernel = "6.1.*"\nglibc = ">= 2.4"\ncores = "> 0, < 4096"\nsite.disk.free = ">= 20000"\n')
    assert [one["message"] for one in cluster.check("hosts", "--checks-dir", "/opt/site").report["findings"]] == [
        "kernel is 6.10.2 on node3, expected 6.1.*", "site.disk.free is 9000 on node1, expected >= 20000"]


def test_waiver_without_hosts_lets_hosts_differ_but_not_drift(cluster):
    configure(cluster, '[[waivers]]\ncode = "system.memory-mismatch"\nreason = "we have two sizes"\n')
    assert cluster.run("hosts", "--save", "golden.json").status == 0
    hardware.set_memory(cluster["node2"], 0.5)
    assert loud(cluster.check("hosts", "--baseline", "golden.json")) == [("baseline.drift", ["node2"])]


def test_waiver_of_a_whole_check_or_host(cluster):
    configure(cluster, '[[waivers]]\nhosts = "node2"\nreason = "in repair"\n[[waivers]]\ncode = "system"\nreason = "upgrade"\n')
    assert cluster.run("hosts", "--save", "golden.json").status == 0
    hardware.mount_file(cluster["node1"], "/proc/sys/kernel/osrelease", "5.10.0\n")
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    for damage in (lambda: None, cluster["node2"].stop_sshd, lambda: cluster["node2"].root("ip link set eth0 down")):
        damage()
        result = cluster.check("hosts", "--baseline", "golden.json", "--timeout", "4")
        assert (result.report["verdict"], loud(result)) == ("pass", [])
    cluster["node3"].stop_sshd()
    assert loud(cluster.check("hosts", "-x", "node2")) == [("ssh.refused", ["node3"])]


def test_one_cause_does_not_come_back_under_another_code(cluster):
    assert cluster.run("hosts", "--save", "golden.json").status == 0
    for name in ("node1", "node2"):
        hardware.set_memory(cluster[name], 0.01)
    for code, rule in [("system.memory-mismatch", ""), ("baseline.drift", ""),
                       ("policy.unexpected-value", 'memory_mib = "> 2000"'),
                       ("system.memory-mismatch", 'memory_mib = "> 2000"')]:
        configure(cluster, f'[expect]\n{rule}\n[[waivers]]\ncode = "{code}"\nhosts = "node1"\nreason = "a module is out"\n')
        faults = loud(cluster.check("hosts", "--baseline", "golden.json"))
        assert len(faults) == 2 and all(hosts == ["node2"] for _, hosts in faults), code


def test_page_shades_only_what_differs_within_a_class(make_cluster):
    cluster = make_cluster(6)
    configure(cluster, '[classes.fat]\nhosts = "node[3-5]"\n')
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=8 if host.name >= "node3" else 4, governor="powersave" if host.name == "node4"
                         else "performance")
    cluster["node1"].stop_sshd()
    page = cluster.run("hosts", "--format", "html", "--report", "prometheus=metrics").out
    assert re.findall(r'<td class="warn">(.*?)<',
                      page) == ["powersave"] and page.index("Not checked") < page.index("<h2>Findings")
    metrics = cluster.head.read(f"{HOME}/metrics")
    assert 'host_reached{host="node1"} 0\n' in metrics and 'code_findings{code="ssh.refused",severity="error"} 1\n' in metrics
