"""Real clusters that are large enough for sampling."""
import pytest

from cluster.cluster import neighbour_limit
from scenarios.network_faults import split_racks
from support import finding, loud

HOSTS = 48


@pytest.fixture
def large(make_cluster):
    if neighbour_limit() < HOSTS * HOSTS:
        pytest.skip(f"net.ipv4.neigh.default.gc_thresh3 must be at least {HOSTS * HOSTS}")
    return make_cluster(HOSTS)


def coverage(result):
    return next(check["coverage"] for check in result.report["checks"] if check["name"] == "tcp")


def test_sampling_is_stated_and_finds_the_culprits(large):
    healthy = large.check()
    assert (loud(healthy), coverage(healthy)) == ([], f"{HOSTS * 9} of {HOSTS * (HOSTS - 1)} pairs")
    assert coverage(large.check("hosts", "--mesh", "full", "--only", "tcp")) == "2256 of 2256 pairs"
    large["node17"].firewall("tcp dport 22 accept", "reject")
    large["node30"].replace("/etc/hosts", "10.77.0.51 node41", "10.77.0.251 node41")
    assert loud(large.check()) == [("tcp.blocked", ["node17"]), ("dns.wrong-address", ["node30"])]


def test_split_between_unequal_racks_names_both_sides(large):
    split_racks(large.nodes[:6], large.nodes[6:])
    result = large.check()
    assert loud(result) == [("tcp.partition", [node.name for node in large.nodes])]
    assert "node[7-47] and node[1-6]" in finding(result, "tcp.partition")["message"]
    assert result.report["bad_hosts"] == [node.name for node in large.nodes[:6]]
