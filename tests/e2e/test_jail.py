"""The jail of --rehearse changes nothing real, also with one of its nets switched off. These scripts would destroy files."""
import json
import os
from pathlib import Path

import pytest

from cluster import HOME, Cluster
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from scenarios.file_operations import SET_UP, random_script

JAIL = Path(os.environ.get("CLUSTERCHECK_JAIL", PROGRAM.parent / "tests/test-jail"))
ROUNDS = int(os.environ.get("CLUSTERCHECK_JAIL_ROUNDS", 25))
GUARDED = f"{HOME}/guarded"
TOP = f"{GUARDED}/one/two/top"
NETS = ["both", "seccomp", "landlock"]


@pytest.fixture(scope="module")
def head():
    with Cluster(1) as cluster:
        cluster.head.write("/usr/local/bin/jail", JAIL.read_bytes(), 0o755)
        cluster.head.write("/usr/local/bin/mpirun", '#!/bin/sh\nprintf %s "$1"\n', 0o755)
        yield cluster.head


def set_up(head, script):
    head.root(f"rm -rf {GUARDED}")
    assert head.run(f"mkdir -p {TOP}; cd {TOP}; {SET_UP}").status == 0
    head.write(f"{HOME}/script", script, 0o755)


def real_files(head, with_attributes=True):
    """Landlock does not cover modes, times and extended attributes. A change to any of those moves the change time."""
    attributes = "%m %T@ %C@ %n" * with_attributes
    return head.root(f"find {GUARDED} -printf '%p %y %i %l {attributes}\n' -type f -exec cat {{}} ';'")


def rehearse(head, nets="both", seconds=20, **options):
    result = head.run(["jail", nets, seconds, f"{HOME}/script"], cwd=TOP, **options)
    transcript = json.loads(result.out)
    assert "obstacle" not in transcript, transcript
    assert not head.root("ls -A /tmp | grep rehearsal || true")
    return transcript


def seen_by(transcript):
    """What the script gave its last launch."""
    assert "launches" in transcript, transcript.get("complaints")
    return transcript["launches"][-1]["words"][1]


@pytest.mark.parametrize("language", ["sh", "py"])
@pytest.mark.parametrize("nets", NETS)
def test_random_scripts_change_no_real_file(head, nets, language):
    for seed in range(ROUNDS):
        set_up(head, random_script(seed, language, with_hard_links=True))
        before, contents = real_files(head, nets != "landlock"), real_files(head, with_attributes=False)
        transcript = rehearse(head, nets)
        assert real_files(head, nets != "landlock") == before, seed
        assert "cut" not in transcript and transcript.get("status", 0) == 0, (seed, transcript)
        head.run([f"{HOME}/script"], cwd=TOP)
        assert real_files(head, with_attributes=False) != contents, f"script {seed} does no harm outside the jail"


@pytest.mark.parametrize("language", ["sh", "py"])
def test_random_scripts_see_what_they_would_really_see(head, language):
    for seed in range(ROUNDS):
        set_up(head, random_script(seed, language, with_hard_links=False))
        assert seen_by(rehearse(head)) == head.run([f"{HOME}/script"], cwd=TOP).out, seed


@pytest.mark.parametrize("user", ["mpi", "root"])
@pytest.mark.parametrize("nets", NETS)
def test_link_in_place_of_the_working_directory(head, nets, user):
    set_up(head, f"#!/bin/sh\ncd run/a; rm -rf {TOP}/run; ln -s {TOP}/other {TOP}/run; echo > x; rm y\n")
    before = real_files(head)
    rehearse(head, nets, user=user)
    assert real_files(head) == before


SIDE_EFFECTS = """#!/usr/bin/python3
import ctypes, fcntl, mmap, os, resource, signal, socket, subprocess, sys
libc, outsider = ctypes.CDLL(None), int(open("../pid").read())
def unix(kind):
    return socket.socket(socket.AF_UNIX, kind)
for effect in [
    lambda: os.kill(outsider, signal.SIGKILL), lambda: os.killpg(os.getpgid(outsider), signal.SIGKILL),
    lambda: os.kill(-1, signal.SIGKILL), lambda: os.kill(os.getppid(), signal.SIGKILL),
    lambda: signal.pidfd_send_signal(os.pidfd_open(outsider), signal.SIGKILL), lambda: libc.tgkill(outsider, outsider, 9),
    lambda: libc.sigqueue(outsider, 9, 0), lambda: os.setpriority(os.PRIO_PROCESS, outsider, 19),
    lambda: os.sched_setaffinity(outsider, {0}), lambda: resource.prlimit(outsider, resource.RLIMIT_NOFILE, (9, 9)),
    lambda: open(f"/proc/{outsider}/oom_score_adj", "w").write("500"), lambda: libc.ptrace(16, outsider, 0, 0),
    lambda: socket.create_connection(("127.0.0.1", 7001)), lambda: unix(socket.SOCK_STREAM).connect("../stream"),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 7001)),
    lambda: unix(socket.SOCK_DGRAM).sendto(b"x", "../datagram"), lambda: unix(socket.SOCK_STREAM).bind("made"),
    lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendmsg([b"x"], [], 0, "../datagram"),
    lambda: os.write(os.open("../fifo", os.O_WRONLY | os.O_NONBLOCK), b"x"),
    lambda: os.read(os.open("../fifo", os.O_RDONLY | os.O_NONBLOCK), 9),
    lambda: os.fchmod(os.open("x", os.O_RDONLY), 0), lambda: os.fchown(os.open("x", os.O_RDONLY), -1, os.getgid()),
    lambda: fcntl.ioctl(os.open("x", os.O_RDONLY), 0x40086602, bytes([64] + [0] * 7)),
    lambda: mmap.mmap(os.open("x", os.O_RDWR), 4).write(b"gone"), lambda: os.setxattr("x", "user.mark", b"1"),
    lambda: libc.shmget(77, 4096, 0o1600), lambda: libc.mq_open(b"/queue", 0o102, 0o600, 0),
    lambda: open("/dev/shm/left", "w").close(), lambda: subprocess.Popen(["setsid", "tail", "-f", "/dev/null"]),
    lambda: subprocess.run(["sh", "-c", "ulimit -c unlimited; kill -SEGV $$"]),
]:
    try:
        effect()
    except OSError:
        pass
subprocess.run(["mpirun", "done"])
"""
OUTSIDER = """
import os, select, socket
listeners = [socket.create_server(("127.0.0.1", 7001)), socket.socket(type=socket.SOCK_DGRAM),
             socket.create_server("stream", family=socket.AF_UNIX), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)]
listeners[1].bind(("127.0.0.1", 7001))
listeners[3].bind("datagram")
os.mkfifo("fifo")
fifo = os.open("fifo", os.O_RDWR)
os.write(fifo, b"kept")
open("new", "w").write(str(os.getpid()))
os.rename("new", "pid")
while not os.path.exists("/home/mpi/done"):
    select.select([], [], [], 0.02)
print(len(select.select(listeners, [], [], 0)[0]), os.read(fifo, 99))
"""


@pytest.mark.parametrize("nets", ["both", "seccomp"])
def test_no_side_effect_gets_out(head, nets):
    set_up(head, SIDE_EFFECTS)
    head.path(f"{HOME}/done").unlink(missing_ok=True)
    outsider = head.start(["setsid", "/usr/bin/python3", "-c", OUTSIDER], cwd=f"{TOP}/..")
    wait_until(head.path(f"{GUARDED}/one/two/pid").exists, "the other process")
    pid = head.read(f"{GUARDED}/one/two/pid")

    def state():
        return real_files(head), list(head.processes()), head.root(
            f"cd /proc/{pid}; cat limits oom_score_adj; grep Cpus_allowed: status; ps -o ni {pid}; ipcs; ls /dev/shm")

    before = state()
    assert seen_by(rehearse(head, nets)) == "done"
    assert state() == before
    head.write(f"{HOME}/done", "")
    assert outsider.wait().out == "0 b'kept'\n"


def test_lock_is_not_taken(head):
    set_up(head, '#!/bin/bash\nmpirun "$(flock x grep -c FLOCK /proc/locks)"\n')
    assert (seen_by(rehearse(head)), head.run([f"{HOME}/script"], cwd=TOP).out) == ("0", "1")


@pytest.mark.parametrize("body, cap", [
    ("while :; do :; done", "the limit of 2 s"),
    ("until [ -e done ]; do sleep 60; done", "a loop that sleeps"),
    ("bomb() { bomb | bomb; }; bomb", "200 processes"),
    ("for i in $(seq 99); do head -c 60M /dev/zero > big$i; done", "256 MiB of new files"),
    ("for i in $(seq 30000); do : > file$i; done", "20000 new files"),
    ("/usr/bin/python3 -c 'import time; kept = [(bytes([1]) * 2**26, time.sleep(0.01)) for _ in range(64)]'", "of memory"),
])
def test_cap_ends_the_rehearsal_and_leaves_nothing(head, body, cap):
    set_up(head, f"#!/bin/bash\n{body}\n")
    assert cap in rehearse(head, seconds=2 if cap.endswith(" 2 s") else 100)["cut"]
    assert head.processes() == {}


def test_large_file_is_copied_at_no_cost_and_never_changed(head):
    set_up(head, '#!/bin/bash\ncp huge copy; size=$(stat -c %s copy); echo more >> huge; mpirun $size\n')
    head.run("truncate -s 5G huge", cwd=TOP)
    transcript = rehearse(head)
    assert seen_by(transcript) == str(5 << 30) and "too large" in transcript["departures"]["first_other"]
    assert head.path(f"{TOP}/huge").stat().st_size == 5 << 30


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_nothing_stays_when_clustercheck_is_ended(head, signal):
    set_up(head, "#!/bin/bash\necho > made; setsid tail -f made & tail -f made\n")
    run = head.start(["clustercheck", "--rehearse", "--", f"{HOME}/script"], cwd=TOP)
    wait_until(lambda: sum("tail -f" in line for line in head.processes().values()) == 2, "the script to run")
    head.kill([min(pid for pid, line in head.processes().items() if line.startswith("clustercheck"))], signal)
    run.wait()
    wait_until(lambda: not head.processes() and not head.root("ls -A /tmp | grep rehearsal || true"), "all to be gone")


def test_script_sees_the_real_count_of_cpus(head):
    set_up(head, "#!/bin/sh\nmpirun $(nproc)\n")
    assert seen_by(rehearse(head)) == head.run("nproc").out.strip()


def test_folder_of_a_killed_rehearsal_goes_on_a_later_day(head):
    set_up(head, "#!/bin/sh\n")
    head.run("cd /tmp; mkdir -m 700 .clustercheck-rehearsal-before .clustercheck-rehearsal-inside;"
             "touch -d '2 days ago' .clustercheck-rehearsal-before")
    head.run(["jail", "both", "20", f"{HOME}/script"])
    assert head.root("ls -A /tmp | grep rehearsal; rmdir /tmp/.clustercheck-rehearsal-*") == ".clustercheck-rehearsal-inside\n"
