"""Healthy jobs that look suspicious. None is called stuck, and each then ends with the right result."""
import json
from pathlib import Path

import pytest

from cluster import HOME, hardware, images, launchers
from cluster.host import wait_until
from cluster.live_jobs import LiveJob, install_stuck
from support import finding, loud

pytestmark = pytest.mark.spinning
FIFO = "/var/tmp/control.fifo"
WAIT = "until [ -e stop ]; do sleep 3; done"


def start(cluster, *arguments, before=()):
    cluster.command = [*before, cluster.program, *arguments]
    return LiveJob(cluster).start(launchers.launch_line(cluster)).await_ranks(2)


def assert_never_stuck(cluster, job, status=0):
    """Returns the results without and with --stacks. Only a host that cannot be checked gives the status 1."""
    results = [cluster.check("--hung", "--timeout", "5", *option) for option in ([], ["--stacks"])]
    for result in results:
        errors = [one for one in result.report["findings"] if one["severity"] == "error"]
        assert (result.status, errors) == (status, []) and result.report["job"]["state"] != "stuck", result.report
    assert job.finish() == 1
    return results


@pytest.fixture
def pair(make_cluster):
    return install_stuck(make_cluster(2))


@pytest.fixture
def shared_memory(make_cluster):
    cluster = install_stuck(make_cluster(2))
    cluster.list_hosts(["head"], {"head": 2})
    cluster.launch_options = ["--bind-to", "none"]
    return cluster


@pytest.mark.needs("apptainer")
@pytest.mark.parametrize("options", [[], ["--writable-tmpfs"]], ids=["plain", "writable"])
def test_in_a_container(pair, options):
    images.install_apptainer(pair)
    pair.program = "/mnt/stuck"
    job = start(pair, "events", "0", before=["apptainer", "exec", *options, "-B", "/opt/app:/mnt", images.sif_of("openmpi4")])
    assert any("squashfuse" in words for words in pair["node1"].processes().values())
    assert [loud(result) for result in assert_never_stuck(pair, job)] == [[], []]


@pytest.mark.needs("apptainer")
@pytest.mark.parametrize("mode", ["events", "child"])
def test_beside_an_idle_fuse_server_with_one_thread(pair, mode):
    """Its main thread sleeps inside FUSE, as that of fuse-overlayfs does."""
    images.install_apptainer(pair)
    image = images.sif_of("openmpi4")
    server = f"unshare -Urm squashfuse_ll -s -f -o offset={Path(image).read_bytes().index(b'hsqs')} {image} /mnt"
    job = start(pair, mode, "0", WAIT, before=["sh", "-c", f'{server} >/dev/null 2>&1 & exec "$@"', "sh"])
    wait_until(lambda: "fuse_dev" in pair.head.root("cat /proc/[0-9]*/wchan || :"), "the server to be idle")
    assert [loud(result) for result in assert_never_stuck(pair, job)] == [[], []]


@pytest.mark.parametrize("mode", ["compute", "sleep", "child", "worker"])
def test_long_serial_phase(pair, mode):
    assert [loud(result) for result in assert_never_stuck(pair, start(pair, mode, "1", WAIT))] == [[], []]


@pytest.mark.parametrize("mode", ["serve", "reduce"])
def test_over_shared_memory(shared_memory, mode):
    assert [loud(result) for result in assert_never_stuck(shared_memory, start(shared_memory, mode, "0"))] == [[], []]


@pytest.mark.parametrize("mode", ["log", "compute", "serve"])
def test_thread_that_dials_a_port_that_drops(shared_memory, mode):
    shared_memory["node1"].firewall("tcp dport 9999 drop")
    shared_memory.env["DIAL"] = shared_memory["node1"].address
    for result in assert_never_stuck(shared_memory, start(shared_memory, mode, "0")):
        assert finding(result, "hung.connection")["severity"] == "note"


def test_rank_that_dials_with_a_time_limit(pair):
    pair.head.firewall("tcp dport 9999 drop")
    dial = "until [ -e stop ]; do timeout 5 bash -c ': >/dev/tcp/head/9999' || :; done"
    assert_never_stuck(pair, start(pair, "child", "1", dial))


def test_helper_that_waits_at_a_fifo(pair):
    for host in pair.hosts:
        host.root(["mkfifo", "-m", "666", FIFO])
    job = start(pair, "compute", "0", before=["sh", "-c", f'cat {FIFO} >/dev/null 2>&1 & exec "$@"', "sh"])
    assert [loud(result) for result in assert_never_stuck(pair, job)] == [[], []]


def test_fifo_whose_partner_is_on_its_way(pair):
    pair["node1"].root(["mkfifo", "-m", "666", FIFO])
    partner = f"until [ -e stop ]; do sleep 5; done; cat {FIFO}"
    assert_never_stuck(pair, start(pair, "open", "1", FIFO, before=["sh", "-c", f'({partner}) & exec "$@"', "sh"]))


@pytest.mark.parametrize("work", [":", "sleep 5"])
def test_lock_whose_holder_will_let_go(pair, work):
    pair["node1"].write("/var/tmp/lock", "")
    pair["node1"].start(f"exec flock /var/tmp/lock sh -c 'touch /tmp/held; until [ -e stop ]; do {work}; done'")
    wait_until(pair["node1"].path("/tmp/held").exists, "the lock")
    assert_never_stuck(pair, start(pair, "lock", "1", "/var/tmp/lock"))


def test_firewall_that_spares_established_connections(pair):
    job = start(pair, "compute", "0")
    for host in pair.hosts:
        host.firewall("tcp dport 22 accept", "tcp flags syn / syn,ack drop")
    for result in assert_never_stuck(pair, job):
        assert finding(result, "tcp.blocked")["severity"] == "warning"


def change_host_key(cluster):
    cluster["node1"].new_host_key()
    cluster["node1"].start_sshd()


@pytest.mark.parametrize("change, mode, status", [
    (change_host_key, "serve", 0), (lambda cluster: cluster["node1"].stop_sshd(), "compute", 1),
    (lambda cluster: cluster["node1"].root(["rm", cluster.program, "/usr/bin/orted"]), "compute", 0),
    (lambda cluster: cluster.add_docker0(running=True), "compute", 0),
    (lambda cluster: hardware.set_cpu(cluster["node1"], cores=16, threads=2), "compute", 0)],
    ids=["host key", "sshd", "programs", "docker0", "processor"])
def test_cluster_that_changes(pair, change, mode, status):
    job = start(pair, mode, "0")
    change(pair)
    assert_never_stuck(pair, job, status)


@pytest.mark.parametrize("content", [
    "head slots=1\nnode1 slots=1\nnode7 slots=1\n", "head:1\r\nnode1:1\r\n", "head slots=x\n", ""])
def test_hostfile_that_is_edited_for_the_next_job(pair, content):
    job = start(pair, "compute", "0")
    pair.head.write(f"{HOME}/hosts", content)
    assert [loud(result) for result in assert_never_stuck(pair, job)] == [[], []]


def test_limits_are_the_launchers_and_not_the_second_terminals(pair):
    pair.stack_limit = 4 << 20
    start(pair, "compute", "0")
    pair.stack_limit = 2 << 20
    pair.check("--hung", "--save", "run.json")
    attributes = json.loads(pair.head.read(f"{HOME}/run.json"))["attributes"]
    values = next(one["values"] for one in attributes if one["name"] == "stack_limit")
    assert [one["value"] for one in values if 0 in one["hosts"]] == ["4 MiB"]
