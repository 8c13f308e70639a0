"""--measure, on links that are shaped to 200 Mbit/s. Other tests' load would disturb these, so they run alone."""
import os
import subprocess

import pytest

from cluster import HOME, hardware, shaping
from cluster.host import wait_until
from scenarios.speed_faults import shape, verify_bad_links, verify_even_links
from support import finding, loud, status_of

pytestmark = pytest.mark.spinning
RUNS = 50 if os.environ.get("CLUSTERCHECK_SOAK") else 2


def shaped(make_cluster, hosts):
    cluster = make_cluster(hosts)
    shape(cluster, {})
    return cluster


@pytest.mark.parametrize("hosts", [6, 16])
def test_even_links_name_nobody(make_cluster, hosts):
    cluster = shaped(make_cluster, hosts)
    for _ in range(RUNS):
        verify_even_links(hosts, cluster.check("hosts", "--measure"))


@pytest.mark.parametrize("hosts, faults", [
    (6, {"node2": "half"}), (7, {"head": "loss"}), (6, {"node5": "delay"}),
    (6, {"head": "half", "node2": "loss", "node4": "delay"}),
    (16, {"head": "delay", "node1": "tenth", "node8": "loss", "node9": "half"})], ids=str)
def test_bad_links_are_named_alone(make_cluster, hosts, faults):
    cluster = make_cluster(hosts)
    shape(cluster, faults)
    verify_bad_links(faults, cluster.check("hosts", "--only", "speed"))


def test_hosts_are_compared_within_class_and_nominal_speed(make_cluster):
    cluster = shaped(make_cluster, 9)
    for host in cluster.hosts[3:]:
        shaping.set_rate(cluster, host, 50)
    for host in cluster.hosts[6:]:
        hardware.mount_file(host, "/sys/devices/virtual/net/eth0/speed", "100\n")
    cluster.head.write(f"{HOME}/site.toml", '[classes.old]\nhosts = "node[3-5]"\n')
    result = cluster.check("hosts", "--only", "speed", "--config", "site.toml")
    assert (loud(result), len(result.report["speeds"])) == ([], 9)


def test_figures_are_reported_and_are_neither_drift_nor_news(make_cluster):
    cluster = shaped(make_cluster, 6)
    assert status_of(cluster.check(), "speed") == "skipped"
    shaping.set_rate(cluster, cluster["node2"], 80)
    nightly = ["hosts", "--measure", "--state", "state"]
    first = cluster.run(*nightly, "--save", "golden.json", "--report", "prometheus=metrics", "--report", "html=page")
    assert "new warning[speed.slow-link]" in first.out and cluster.head.read(f"{HOME}/page").count('class="bar warn"') == 1
    metrics = cluster.head.read(f"{HOME}/metrics")
    assert 'clustercheck_link_bytes_per_second{host="node2",device="eth0",direction="in"}' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert loud(cluster.check("--from", "golden.json")) == [("speed.slow-link", ["node2"])]
    shaping.set_rate(cluster, cluster["node2"], 40)
    assert cluster.run(*nightly, "--baseline", "golden.json").out == ""
    assert cluster.run("hosts", "--state", "state").out == ""


def test_busy_host_and_host_short_of_memory(make_cluster):
    cluster = shaped(make_cluster, 5)
    cluster["node1"].start(["sha1sum", "/dev/zero"])
    cluster["node3"].start(["python3", "-c", "import time; held = b'x' * (300 << 20); open('held', 'w'); time.sleep(100)"])
    wait_until(cluster.head.path(f"{HOME}/held").exists, "the memory to be taken")
    hardware.mount_file(cluster["node3"], "/proc/meminfo", "MemTotal: 500000 kB\nMemAvailable: 20000 kB\n")
    result = cluster.check("hosts", "--only", "speed")
    assert loud(result) == [("speed.busy-host", ["node1"]), ("speed.low-memory", ["node3"])]
    assert "sha1sum" in str(finding(result, "speed.busy-host")) and "python3" in str(finding(result, "speed.low-memory"))
