"""Commands and files on one host of the test cluster."""
import functools
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

USER, UID, HOME = "mpi", 4242, "/home/mpi"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Result:
    status: int
    out: str
    err: str
    timed_out: bool = False

    @functools.cached_property
    def report(self):
        assert self.out.startswith("{"), f"no JSON report: {self}"
        return json.loads(self.out)


def wait_until(condition, what, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)


class Running:
    """A command in the background. Its output goes to files, which a stray daemon cannot hold open."""

    def __init__(self, argv, stdin):
        self.out, self.err, source = (tempfile.TemporaryFile() for _ in range(3))
        with source:
            source.write(stdin.encode())
            source.seek(0)
            self.process = subprocess.Popen(argv, stdin=source, stdout=self.out, stderr=self.err,
                                            start_new_session=True)

    def pids(self):
        """Of the command itself, which is the child of nsenter; none once it has ended."""
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def signal(self, number):
        for pid in self.pids():
            os.kill(pid, number)

    def resume(self):
        """nsenter stops when its child does, so both need the signal."""
        os.killpg(self.process.pid, signal.SIGCONT)

    def wait(self, seconds=120):
        ended = os.pidfd_open(self.process.pid) if self.process.returncode is None else None
        timed_out = ended is not None and not select.select([ended], [], [], seconds)[0]
        if timed_out:
            self.signal(signal.SIGKILL)
        if ended is not None:
            os.close(ended)
        self.process.wait()
        texts = []
        for stream in (self.out, self.err):
            with stream:
                stream.seek(0)
                texts.append(stream.read().decode(errors="replace"))
        return Result(self.process.returncode, *texts, timed_out)


class Host:
    def __init__(self, name, pid, address=None):
        self.name, self.pid, self.address = name, pid, address
        self.sshd = None  # its port, while it runs
        self.sshd_program = "/usr/sbin/sshd"
        self.address6 = None
        self.ports = {}  # by interface, the switch's port

    def argv(self, command, env=None, cwd=HOME, user=USER):
        """What runs a list of words, or a shell command, on this host with a clean environment."""
        argv = ["nsenter", "-t", str(self.pid), "-m", "-u", "-i", "-n", "-p"]
        variables = {"PATH": SYSTEM_PATH, "HOME": "/root", "USER": "root"}
        if user != "root":
            account = next(line.split(":") for line in self.read("/etc/passwd").splitlines()
                           if line.startswith(user + ":"))
            argv += ["-S", account[2], "-G", account[3]]
            variables = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": account[5], "USER": user,
                         "SHELL": account[6]}
        argv += ["env", "-i", "-C", cwd, *(f"{name}={value}" for name, value in (variables | (env or {})).items())]
        return argv + (["sh", "-ec", command] if isinstance(command, str) else list(map(str, command)))

    def start(self, command, stdin="", **options):
        return Running(self.argv(command, **options), stdin)

    def run(self, command, seconds=120, **options):
        return self.start(command, **options).wait(seconds)

    def root(self, command, stdin=""):
        """Runs a set-up step as root, which must succeed."""
        result = self.run(command, user="root", cwd="/", stdin=stdin)
        assert result.status == 0, f"on {self.name}: {command}: {result}"
        return result.out

    def path(self, path):
        """The host's file as seen from outside. Absolute links in it would lead out of the host."""
        return Path(f"/proc/{self.pid}/root{path}")

    def read(self, path):
        return self.path(path).read_text()

    def write(self, path, content, mode=0o644):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(mode)
        if path.startswith(HOME):
            for owned in [Path(path), *Path(path).parents[:-2]]:
                os.chown(self.path(owned), UID, UID)

    def append(self, path, content):
        old = self.read(path) if self.path(path).exists() else ""
        self.write(path, old + content)

    def replace(self, path, old, new):
        assert old in self.read(path), f"{old!r} is not in {path}"
        self.write(path, self.read(path).replace(old, new))

    def processes(self, uid=UID):
        """The user's live processes, by their id on this host."""
        found = {}
        for entry in self.path("/proc").glob("[0-9]*"):
            try:
                status = dict(line.split(":\t", 1) for line in (entry / "status").read_text().splitlines()
                              if ":\t" in line)
                if int(status["Uid"].split()[0]) == uid and status["State"][0] != "Z":
                    found[int(entry.name)] = (entry / "cmdline").read_text().replace("\0", " ")
            except (OSError, KeyError):
                continue
        return found

    def kill(self, pids, name="KILL"):
        if pids:
            self.run(["kill", "-s", name, *pids], user="root", cwd="/")

    def listens_on(self, port):
        rows = (line.split() for line in Path(f"/proc/{self.pid}/net/tcp").read_text().splitlines()[1:])
        return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)

    def new_host_key(self, kind="ed25519"):
        self.root(f"rm -f /etc/ssh/ssh_host_*; ssh-keygen -q -t {kind} -N '' -f /etc/ssh/ssh_host_{kind}_key")

    @property
    def host_key(self):
        return " ".join(next(self.path("/etc/ssh").glob("ssh_host_*.pub")).read_text().split()[:2])

    def stop_sshd(self):
        if self.sshd:
            self.kill([int(self.read("/run/sshd.pid"))], "TERM")
            wait_until(lambda: not self.listens_on(self.sshd), "sshd to stop")
            self.sshd = None

    def start_sshd(self, *settings, port=22, wrapper=""):
        """(Re)starts sshd with further lines in its configuration; `wrapper` can set limits or affinity."""
        self.stop_sshd()
        family = "any" if self.address6 else "inet"
        self.write("/etc/ssh/sshd_config", "\n".join([*settings, f"Port {port}", f"AddressFamily {family}", "UsePAM no",
                                                      "PasswordAuthentication no", "KbdInteractiveAuthentication no",
                                                      "PidFile /run/sshd.pid", ""]))
        self.root(f"mkdir -p /run/sshd; rm -f /run/sshd.pid; "
                  f"{wrapper} {self.sshd_program} -f /etc/ssh/sshd_config -E /run/sshd.log")
        wait_until(lambda: self.path("/run/sshd.pid").exists() and self.read("/run/sshd.pid"), "sshd to start")
        self.sshd = port

    def set_shell(self, shell):
        self.replace("/etc/passwd", f"{HOME}:/bin/bash", f"{HOME}:{shell}")

    def firewall(self, *rules, hook="input"):
        """Adds nftables rules after ones that let loopback and established traffic through."""
        lines = "\n".join(["iif lo accept" if hook == "input" else "", "ct state established,related accept", *rules])
        self.root(["nft", "-f", "-"], f"table inet test {{ chain {hook} {{ type filter hook {hook} priority 0\n"
                                      f"{lines}\n}}\n}}\n")
