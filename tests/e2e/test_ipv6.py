"""What the IPv6 scenarios do not show: link speed, redaction, fixes, and addresses that must not be used."""
import pytest

from cluster import HOME, launchers, slurm
from real_launches import APP, assert_breaks, assert_runs, check, with_program
from scenarios import speed_faults
from scenarios.ipv6 import block
from support import finding, loud, status_of


@pytest.fixture
def ipv6_only(cluster):
    cluster.use_only_ipv6()
    return cluster


@pytest.mark.spinning
def test_slow_link(ipv6_only):
    speed_faults.shape(ipv6_only, {"node2": "tenth"})
    speed_faults.verify_bad_links({"node2": "tenth"}, ipv6_only.check("hosts", "--measure"))


def test_redaction_hides_the_addresses_and_keeps_the_findings(ipv6_only):
    assert ipv6_only.run("hosts", "--save", "golden.json").status == 0
    block(ipv6_only["node2"], "ipv6")
    real = ipv6_only.check("hosts", "--baseline", "golden.json")
    redacted = ipv6_only.check("hosts", "--baseline", "golden.json", "--redact", "--save", "run.json")
    assert [code for code, _ in loud(redacted)] == ["tcp.blocked"] and redacted.report["left_out"] == real.report["left_out"]
    assert "fd77:" in real.out and "fd77:" not in redacted.out + ipv6_only.head.read(f"{HOME}/run.json")


def test_firewall_fix_works(ipv6_only):
    block(ipv6_only["node2"], "ipv6")
    assert "from fd77::/64" in finding(ipv6_only.check("hosts", "--write-fixes", "fixes"), "tcp.blocked")["fix"]
    ipv6_only["node2"].root(["sh", f"{HOME}/fixes"])
    assert loud(ipv6_only.check()) == []


def test_link_local_addresses_are_never_dialled(cluster):
    cluster.add_ipv6()
    for host in cluster.hosts:
        cluster.connect(host, "eth1", f"fe80::{host.address.split('.')[3]}/64 nodad", "second")
        host.firewall("ip6 daddr fe80::/10 meta l4proto tcp counter", hook="output")
    result = cluster.check()
    assert (result.report["findings"], status_of(result, "tcp")) == ([], "pass")
    assert all("packets 0 " in host.root("nft list ruleset") for host in cluster.hosts)


def test_temporary_addresses_are_no_drift(cluster):
    cluster.add_ipv6()
    assert cluster.run("hosts", "--save", "golden.json").status == 0
    node = cluster["node1"]
    node.root(f"sysctl -q net.ipv6.conf.eth0.use_tempaddr=2 net.ipv6.conf.eth0.accept_dad=0; "
              f"ip address change {node.address6}/64 dev eth0 nodad mngtmpaddr")
    assert "temporary" in node.root("ip address show dev eth0")
    assert loud(cluster.check("hosts", "--baseline", "golden.json")) == []
    node.root("ip address add fd99::1/64 dev eth0 nodad")
    assert finding(cluster.check("hosts", "--baseline", "golden.json"), "baseline.drift")["subject"] == "ipv6_addresses"


def test_route_of_another_table(ipv6_only):
    node = ipv6_only["node2"]
    node.root("ip -6 route add unreachable fd77::13 table 7; ip -6 rule add to fd77::13 table 7")
    result = ipv6_only.check("hosts", "--only", "tcp")
    assert result.status == 1 and "node2" in result.report["findings"][0]["hosts"]


def test_wrong_ipv6_record_beside_a_right_ipv4_one_is_a_note(cluster):
    cluster.add_ipv6()
    cluster["node1"].replace("/etc/hosts", cluster["node2"].address6, "fd77::99")
    result = cluster.check()
    assert loud(result) == [] and finding(result, "dns.wrong-address")["hosts"] == ["node1"]


def test_ipv6_subnet_in_open_mpis_list(ipv6_only):
    line = f"mpirun --hostfile hosts -n 4 --mca btl_tcp_if_include fd77::/64 {APP}"
    assert_breaks(with_program(ipv6_only), line, 4, "tcp.bad-setting", "btl_tcp_if_include eth0")


def test_open_mpi_that_was_built_without_ipv6(ipv6_only):
    """Imitated: the library no longer finds the kernel's list of IPv6 addresses."""
    for host in ipv6_only.hosts:
        host.root("sed -i s,/proc/net/if_inet6,/proc/net/if_inet_, $(realpath /usr/lib/*/libopen-pal.so.40)")
    launchers.install_program(ipv6_only)
    assert_breaks(ipv6_only, f"mpirun --hostfile hosts -n 4 {APP}", 4, "tcp.address-family")


@pytest.mark.parametrize("launcher", ["mpich", "mvapich", "intel"])
def test_ucx_and_libfabric_take_ipv6_under_srun(make_cluster, launcher):
    if reason := launchers.lacking(launcher):
        pytest.skip(reason)
    cluster = with_program(make_cluster(4, launcher))
    cluster.use_only_ipv6()
    slurm.start_slurm(cluster, settings="CommunicationParameters=EnableIPv6,DisableIPv4")
    slurm.allocate(cluster)
    line = f"srun --mpi=pmi2 -n 3 {APP}"
    assert_runs(cluster, line, 3)
    cluster["node2"].firewall("tcp dport 6818 accept", "meta l4proto tcp reject")
    assert loud(check(cluster, line, "--skip", "trial")) == [("tcp.blocked", ["node2"])]
