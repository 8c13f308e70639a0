"""Links that are shaped to 200 Mbit/s, ways to spoil one, and what --measure must then say."""
from cluster import shaping
from support import loud, status_of

PLANTS = {"half": lambda cluster, host: shaping.set_rate(cluster, host, 100),
          "tenth": lambda cluster, host: shaping.set_rate(cluster, host, 20),
          "loss": lambda cluster, host: shaping.lose_packets(cluster, host, 1),
          "delay": lambda cluster, host: shaping.delay(cluster, host, 5)}
SIGNS = {"half": "it sends", "tenth": "it receives", "loss": "sent again", "delay": "round trip"}


def shape(cluster, faults):
    """`faults` gives, by host, a key of PLANTS. The first run copies the probes, while the links are still fast."""
    assert cluster.run("hosts", "--only", "hostname").status == 0
    shaping.shape_evenly(cluster)
    for name, fault in faults.items():
        PLANTS[fault](cluster, cluster[name])


def verify_even_links(hosts, result):
    speeds = result.report["speeds"]
    assert (loud(result), status_of(result, "speed")) == ([], "pass"), result.report["findings"]
    assert len(speeds) == hosts and all(100 < one["megabits_out"] < 260 for one in speeds), speeds


def verify_bad_links(faults, result):
    findings = result.report["findings"]
    assert (result.status, sorted(loud(result))) == (0, [("speed.slow-link", [name]) for name in sorted(faults)]), findings
    assert all(SIGNS[faults[one["hosts"][0]]] in str(one["details"]) for one in findings), findings


def verify_slow_rdma_link(result):
    """For the guests' fault link_with_delay."""
    speeds = result.report["speeds"]
    assert loud(result) == [("speed.slow-link", ["node3"])], result.report["findings"]
    assert [(one["device"], one["carrier"]) for one in speeds] == [("rxe0:1", "RDMA")] * 3, speeds
