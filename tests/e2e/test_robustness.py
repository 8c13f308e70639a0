"""Probe delivery, misbehaving nodes, interrupted runs and strangers."""
import os
import re
import signal
from pathlib import Path

import pytest

from cluster import HOME, hardware
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from scenarios.launch_faults import fill
from support import finding, loud, status_of

PLACES = ["/tmp", "/var/tmp", "/dev/shm", HOME]


def traces(host):
    return host.root(["find", *PLACES, "-path", "*/.clustercheck*", "-type", "f"]).split()


def test_probe_is_cached_once_and_repaired(cluster):
    assert cluster.run("hosts", "--no-cache").status == 0
    assert [host.root(["find", *PLACES, "-name", ".clustercheck*"]) for host in cluster.hosts] == [""] * 4
    assert cluster.run("hosts").status == 0
    (cached,) = traces(cluster["node1"])
    whole, untouched = cluster["node1"].path(cached).read_bytes(), cluster["node2"].path(cached).stat().st_ino
    cluster["node1"].path(cached).write_bytes(whole[:5000] + bytes(5000) + whole[10000:])
    assert cluster.run("hosts").status == 0
    assert (cluster["node1"].path(cached).read_bytes(), cluster["node2"].path(cached).stat().st_ino) == (whole, untouched)
    assert traces(cluster.head) == []


def test_cache_folder_that_others_control_is_passed_over(cluster):
    cluster["node1"].root("mkdir -m 777 /tmp/.clustercheck-mpi")
    cluster["node2"].run("mkdir -m 700 /dev/shm/mine; ln -s /dev/shm/mine /tmp/.clustercheck-mpi")
    fill(cluster["node3"], "/tmp")
    assert cluster.run("hosts", "--only", "cpu").status == 0
    assert [traces(node)[0].split("/.")[0] for node in cluster.nodes] == ["/var/tmp"] * 3


def test_nowhere_to_run_the_probe(cluster):
    for place in PLACES:
        cluster["node2"].root(["mount", "-o", "remount,bind,noexec", place])
    result = cluster.check()
    assert (result.status, result.report["verdict"], loud(result)) == (1, "incomplete", [("probe.cannot-run", ["node2"])])
    assert traces(cluster["node2"]) == []
    for node in cluster.nodes:
        node.write("/opt/my probe", PROGRAM.with_name("clustercheck-probe").read_bytes(), 0o755)
    assert loud(cluster.check("hosts", "--probe", "/opt/my probe")) == []
    cluster["node3"].write("/opt/my probe", b"\x7fELF for another architecture\0", 0o755)
    assert loud(cluster.check("hosts", "--probe", "/opt/my probe")) == [("probe.cannot-run", ["node3"])]


HEADER = Path(__file__).parents[2] / "src/collect/probe/protocol.hpp"
PROTOCOL = int(re.search(r"protocol_version = (\d+)", HEADER.read_text())[1])
GREETS = f'echo "$2:READY {PROTOCOL}"; read line; echo "$2:ECHO"; read line\n'
MISBEHAVIOUR = {"dies": GREETS, "stalls": GREETS + "exec cat >/dev/null 3>&1", "floods": GREETS + "exec yes",
                "floods at once": "exec cat /dev/urandom", "floods errors": "exec yes >&2",
                "sends an endless reply": GREETS + 'exec yes "$2+xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"',
                "sends broken JSON": GREETS + 'echo "$2.{{{"; cat', "answers unasked": GREETS + 'echo "$2."\'{"id":999}\'; cat',
                "sends impossible facts": GREETS + 'echo "$2."\'{"facts":{"interfaces":[{}]}}\'; cat'}


def test_installed_probe_of_an_earlier_release_is_turned_away(cluster):
    cluster["node1"].write("/opt/probe", f'#!/bin/sh\necho "$2:READY {PROTOCOL - 1}"; cat >/tmp/asked\n', 0o755)
    turned_away = finding(cluster.check("-w", "node1", "--probe", "/opt/probe"), "probe.cannot-run")
    assert turned_away["hosts"] == ["node1"] and "another version" in str(turned_away["details"])
    assert cluster["node1"].run("test -s /tmp/asked").status != 0


def test_each_misbehaving_node_costs_one_finding(make_cluster):
    cluster = make_cluster(len(MISBEHAVIOUR) + 2)
    for node, script in zip(cluster.nodes, MISBEHAVIOUR.values()):
        node.write("/opt/probe", f"#!/bin/sh\n{script}\n", 0o755)
    cluster.nodes[-1].write("/opt/probe", PROGRAM.read_bytes(), 0o755)
    result = cluster.head.run("ulimit -v 200000; exec clustercheck hosts --probe /opt/probe --format json")
    assert sorted(host for _, hosts in loud(result) for host in hosts) == [node.name for node in cluster.nodes[:-1]]
    assert {code for code, _ in loud(result)} <= {"probe.lost", "probe.cannot-run", "ssh.failed"}
    assert "2 of 2 pairs" in result.out


def start_slow_run(cluster, *arguments):
    """A run that waits in a site check, with every probe and listener up."""
    cluster.head.write(f"{HOME}/site/wait", "#!/bin/sh\nsleep 200 &\ntouch /tmp/waiting\n"
                       "while [ ! -e ~/go ]; do sleep 0.05; done\n", 0o755)
    run = cluster.start("hosts", "--format", "json", "--checks-dir", "site", "--timeout", "150", *arguments)
    wait_until(lambda: all(host.path("/tmp/waiting").exists() and host.listens_on(1024) for host in cluster.hosts), "the run")
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_head(cluster, number):
    run = start_slow_run(cluster)
    run.signal(number)
    assert run.wait().status == -number
    cluster.await_no_leftovers()


def test_node_that_dies_mid_run(cluster):
    run = start_slow_run(cluster)
    cluster["node2"].kill(cluster["node2"].processes())
    cluster.head.write(f"{HOME}/go", "")
    assert loud(run.wait()) == [("probe.lost", ["node2"])]


def test_deadline_ends_the_run_as_incomplete(cluster):
    cluster["node2"].write(f"{HOME}/.bashrc", '[ "$HOSTNAME" = node2 ] && sleep 30\n')
    result = cluster.check("hosts", "--deadline", "8")
    assert (result.status, result.report["verdict"], status_of(result, "tcp")) == (1, "incomplete", "incomplete")
    assert finding(result, "probe.out-of-time")["hosts"] == ["node2"] and "6 of 6 pairs" in result.out


def test_operation_that_fails_or_hangs_is_not_a_pass(cluster):
    cluster["node1"].root("rm /usr/bin/getent")
    hardware.hang_mount(cluster["node2"], "/apps")
    cluster["node2"].start_sshd("SetEnv PATH=/usr/bin:/apps/bin")
    cluster["node2"].root("rm /usr/bin/orted")
    result = cluster.check("hosts", "--only", "dns,mpi,cpu")
    assert sorted(loud(result)) == [("probe.failed", ["node1"]), ("probe.timed-out", ["node2"])]
    assert [status_of(result, check) for check in ("dns", "mpi", "cpu")] == ["incomplete", "incomplete", "pass"]


STRANGER = """
import socket, time
idle = [socket.create_connection(("node2", 1024)) for _ in range(700)]
for message in (b"GET / HTTP/1.0\\r\\n\\r\\n", b"0123456789abcdef", bytes(100000)):
    try:
        with socket.create_connection(("node2", 1024)) as connection:
            connection.sendall(message)
            assert connection.recv(100) == b""
    except ConnectionError:
        pass
open("/tmp/crowded", "w").close()
time.sleep(60)
"""


def test_stranger_learns_nothing_and_stalls_nothing(cluster):
    # A slow look-up of the head's name keeps the run between listening and dialling.
    cluster["node1"].write("/usr/local/bin/getent", '#!/bin/sh\nwhile [ ! -e /tmp/crowded ]; do sleep 0.05; done\n'
                           'exec /usr/bin/getent "$@"\n', 0o755)
    run = cluster.start("hosts", "--format", "json", "--mpi", "mpich", "--only", "tcp", "--timeout", "100",
                        env={"UCX_TCP_PORT_RANGE": "1024-1100"})
    wait_until(lambda: cluster["node2"].listens_on(1024), "the listener")
    cluster["node1"].start(["/usr/bin/python3", "-c", STRANGER], user="root")
    result = run.wait()
    assert cluster["node1"].path("/tmp/crowded").exists()
    assert result.report["verdict"] == "pass" and "12 of 12 pairs" in result.out


def test_runs_at_once_by_two_users(cluster):
    for host in cluster.hosts:
        host.append("/etc/passwd", "eve:*:4243:4243::/home/eve:/bin/bash\n")
        host.root(f"cp -a {HOME} /home/eve; chown -R 4243 /home/eve")
    runs = [cluster.start("hosts", "--format", "json", user=user, cwd=f"/home/{user}") for user in ("mpi", "eve") * 2]
    assert [loud(run.wait()) for run in runs] == [[]] * 4


def test_soft_descriptor_limit_is_raised_and_a_hard_one_refused(make_cluster):
    cluster = make_cluster(17)
    assert cluster.head.run("ulimit -Sn 40; exec clustercheck hosts").status == 0
    refused = cluster.head.run("ulimit -n 40; exec clustercheck hosts")
    assert refused.status == 2 and "srun" in refused.err


@pytest.mark.spinning
def test_repeated_runs_on_busy_processors_give_no_warning(make_cluster):
    cluster = make_cluster(16)
    for _ in os.sched_getaffinity(0):
        cluster.switch.start("while :; do :; done", user="root", cwd="/")
    runs = 50 if os.environ.get("CLUSTERCHECK_SOAK") else 5
    assert [loud(cluster.check()) for _ in range(runs)] == [[]] * runs
