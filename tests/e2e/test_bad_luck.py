"""A host is blamed only on repeated evidence."""
import os
import signal
import time

import pytest

from cluster import HOME
from cluster.host import wait_until
from support import finding, loud

RUNS = 20 if os.environ.get("CLUSTERCHECK_SOAK") else 2


def before_connection_tracking(host, rule):
    host.root(["nft", "-f", "-"], f"table inet luck {{ chain in {{ type filter hook prerouting priority -300\n{rule}\n}}\n}}\n")


def limit_rate(host, rate):
    host.root(f"tc qdisc replace dev eth0 root tbf rate {rate} burst 32k latency 200ms")


def test_connection_that_loses_its_first_packets_is_a_warning(cluster):
    # A quota of four SYNs, of 60 bytes each.
    before_connection_tracking(cluster["node2"], "ip saddr 10.77.0.11 tcp dport 1024 tcp flags syn quota until 250 bytes drop")
    result = cluster.check()
    assert (result.status, loud(result)) == (0, [("tcp.lossy", [])])


def test_login_between_nodes_that_gets_no_answer_is_tried_again(cluster):
    for node in cluster.nodes:
        node.root(["nft", "-f", "-"], """table inet luck {
            set first { type inet_service; flags dynamic; size 1; }
            chain in {
                type filter hook input priority 0
                ip saddr != 10.77.0.1 tcp dport 22 add @first { tcp sport }
                ip saddr != 10.77.0.1 tcp dport 22 tcp sport @first drop
            }
        }
        """)
    assert loud(cluster.check("hosts", "--only", "ssh")) == []
    assert any("elements" in node.root("nft list set inet luck first") for node in cluster.nodes)


def test_random_loss_gives_no_error(make_cluster):
    cluster = make_cluster(8)
    for host in cluster.hosts:
        before_connection_tracking(host, "iif != lo meta l4proto tcp numgen random mod 100 < 5 drop")
    for _ in range(RUNS):
        assert [one for one in cluster.check().report["findings"] if one["severity"] == "error"] == []


def test_transfers_that_advance_are_not_dead(make_cluster):
    cluster = make_cluster(4)
    limit_rate(cluster.head, "10mbit")
    cluster.head.write("/opt/site/large", b"#!/bin/sh\nexit\n" + os.urandom(1_000_000).hex().encode(), 0o755)
    result = cluster.check("hosts", "--timeout", "4", "--checks-dir", "/opt/site", "--only", "site,ssh")
    assert (result.report["verdict"], loud(result)) == ("pass", [])


def test_cold_cache_on_a_shared_file_system(make_cluster):
    cluster = make_cluster(12)
    cluster.head.write(f"{HOME}/.bashrc", f"export TMPDIR={HOME}\n")
    assert cluster.check("hosts", "--only", "cpu").report["verdict"] == "pass"


@pytest.mark.parametrize("seconds, verdict", [(6, "pass"), (22, "incomplete")])
def test_time_that_the_head_lost_is_not_the_nodes(cluster, seconds, verdict):
    cluster.head.write(f"{HOME}/.bashrc", "touch ~/logging-in; sleep 1\n")
    run = cluster.start("hosts", "--format", "json", "--timeout", "5")
    wait_until(cluster.head.path(f"{HOME}/logging-in").exists, "a login")
    group = os.getpgid(run.pids()[0])
    run.signal(signal.SIGSTOP)
    time.sleep(seconds)
    os.killpg(group, signal.SIGCONT)
    report = run.wait().report
    assert report["verdict"] in ("pass", verdict) and all(one["check"] == "probe" or one["severity"] == "note"
                                                          for one in report["findings"])


# It answers "no such name", the first time after 1.6 s. With "asker", the asking process stands still meanwhile.
LATE_NAMESERVER = """
import os, re, signal, socket, subprocess, sys, time
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
open("/run/listening", "w").close()
query, asker = server.recvfrom(512)
owners = subprocess.check_output(["ss", "-uanp", f"sport = :{asker[1]}"], text=True)
stopped = [int(pid) for pid in re.findall("pid=([0-9]+)", owners)] if sys.argv[1] == "asker" else []
for pid in stopped:
    os.kill(pid, signal.SIGSTOP)
time.sleep(1.6)
while True:
    server.sendto(query[:2] + bytes([0x81, 0x83]) + query[4:], asker)
    while stopped:
        os.kill(stopped.pop(), signal.SIGCONT)
    query, asker = server.recvfrom(512)
"""


@pytest.mark.parametrize("late, expected", [("server", [("dns.slow-nameserver", ["node1"])]), ("asker", [])])
def test_nameserver_is_blamed_only_for_its_own_delay(make_cluster, late, expected):
    cluster = make_cluster(2)
    node = cluster["node1"]
    node.write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
    node.start(["/usr/bin/python3", "-c", LATE_NAMESERVER, late], user="root", cwd="/")
    wait_until(node.path("/run/listening").exists, "the nameserver")
    assert loud(cluster.check("hosts", "--only", "dns", "--timeout", "30")) == expected


def test_wrong_netmask_blames_no_witness(make_cluster):
    cluster = make_cluster(40)
    cluster["node5"].root("ip address flush dev eth0; ip address add 10.77.0.15/27 dev eth0")
    result = cluster.check("hosts", "--only", "tcp")
    assert (result.status, result.report["bad_hosts"]) == (1, ["node5"])


def test_inbound_and_outbound_filters_are_two_findings(make_cluster):
    cluster = make_cluster(6)
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    cluster["node5"].firewall("oif lo accept", "tcp dport 1024-65535 reject", hook="output")
    blocked = {one["hosts"][0]: one["fix"] for one in cluster.check().report["findings"] if one["code"] == "tcp.blocked"}
    assert set(blocked) == {"node2", "node5"} and "ufw allow" in blocked["node2"] and "outgoing" in blocked["node5"]


def test_every_login_of_the_launch_tree_is_connected_to(make_cluster):
    cluster = make_cluster(70)
    cluster["node68"].firewall("ip saddr 10.77.0.1 accept", "tcp dport 22 reject")
    result = cluster.check("hosts", "--only", "ssh")
    assert result.status == 1 and "node68" in finding(result, "ssh.peer-unreachable")["hosts"]


def test_failed_logins_name_their_true_cause(make_cluster):
    cluster = make_cluster(3)
    cluster["node1"].set_shell("/bin/rbash")
    cluster.head.write(f"{HOME}/.bashrc", '[ "$HOSTNAME" != node2 ] || sleep 5\n')
    result = cluster.check("hosts", "--only", "ssh", "--timeout", "3")
    assert "restricted" in finding(result, "ssh.failed")["message"]
    assert "--timeout" in finding(result, "ssh.login-hangs")["fix"]
    cluster.head.root("ip address add fd00::1/64 dev eth0 nodad; ip neighbour add fd00::12 lladdr 02:00:00:00:00:01 dev eth0")
    cluster.head.append("/etc/hosts", "fd00::12 node2\n")
    cluster.head.write("/etc/gai.conf", "precedence ::/0 100\nprecedence ::ffff:0:0/96 10\n")
    assert "IPv6" in finding(cluster.check("-w", "node2", "--only", "ssh", "--timeout", "2"), "ssh.down")["message"]


def test_upload_that_is_cut_off_leaves_no_shell(make_cluster):
    cluster = make_cluster(2)
    before_connection_tracking(cluster["node1"], "tcp dport 22 quota over 200 kbytes drop")
    assert cluster.run("hosts", "--timeout", "2").status == 1
    wait_until(lambda: not any("bin/sh" in line for line in cluster["node1"].processes().values()), "the shell to end", 60)


def test_flapping_link_blames_nobody_else(cluster):
    assert cluster.run("hosts").status == 0
    port = cluster["node2"].ports["eth0"]
    cluster.switch.start(f"while :; do ip link set {port} nomaster; sleep 0.7; ip link set {port} master lan; sleep 0.5; done",
                         user="root", cwd="/")
    for _ in range(RUNS):
        assert {host for _, hosts in loud(cluster.check()) for host in hosts} <= {"node2"}
