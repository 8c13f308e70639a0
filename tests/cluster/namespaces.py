"""The cluster's init process, which makes one set of namespaces per host.

It runs as process 1 of a fresh PID and network namespace, which is also the cluster's switch. Each
line on stdin asks for a host, and is answered with that host's process id as the caller sees it.
When stdin closes it exits, and the kernel ends every process of the cluster.
"""
import ctypes
import json
import os
import signal
import socket
import stat
import subprocess
import sys
import uuid

LIBC = ctypes.CDLL(None, use_errno=True)
NEW_NAMESPACES = 0x00020000 | 0x04000000 | 0x08000000 | 0x20000000 | 0x40000000  # mount, UTS, IPC, PID, net
BIND, DETACH = 4096, 2
SCRATCH = "/mnt"


def checked(result, what):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), what)


def mount(source, target, kind="", flags=0, options=""):
    if not os.path.exists(target):
        (os.mknod if flags & BIND and not os.path.isdir(source) else os.makedirs)(target)
    checked(LIBC.mount(source.encode(), target.encode(), kind.encode(), flags, options.encode()), target)


def enter_own_root(name, lower, binds):
    """Gives the host a private overlay of a root, so that any file can differ per host."""
    base = f"{SCRATCH}/hosts/{name}"
    root = f"{base}/root"
    for folder in ("upper", "work"):
        os.makedirs(f"{base}/{folder}")
    mount("overlay", root, "overlay", options=f"lowerdir={lower},upperdir={base}/upper,workdir={base}/work")
    mount("proc", f"{root}/proc", "proc")
    mount("sysfs", f"{root}/sys", "sysfs")
    for folder in ("dev", "run", "home"):
        mount("tmpfs", f"{root}/{folder}", "tmpfs", options="mode=755")
    for folder in ("tmp", "var/tmp", "dev/shm"):
        mount("tmpfs", f"{root}/{folder}", "tmpfs", options="mode=1777")
    for device in ("null", "zero", "full", "random", "urandom", "tty"):
        mount(f"/dev/{device}", f"{root}/dev/{device}", flags=BIND)
    os.mknod(f"{root}/dev/fuse", stat.S_IFCHR, os.makedev(10, 229))
    os.chmod(f"{root}/dev/fuse", 0o666)
    # A container may mount a /proc of its own only if the host has one that nothing covers, as boot_id will.
    os.mkdir(f"{root}/run/private", 0o700)
    mount("proc", f"{root}/run/private/proc", "proc")
    mount("devpts", f"{root}/dev/pts", "devpts", options="newinstance,ptmxmode=666")
    for link, target in {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1",
                         "stderr": "fd/2"}.items():
        os.symlink(target, f"{root}/dev/{link}")
    with open(f"{base}/boot_id", "w") as boot_id:
        print(uuid.uuid4(), file=boot_id)
    mount(f"{base}/boot_id", f"{root}/proc/sys/kernel/random/boot_id", flags=BIND)
    for source, target in binds:
        mount(source, root + target, flags=BIND)
    os.chdir(root)
    subprocess.run(["pivot_root", ".", "."], check=True)
    checked(LIBC.umount2(b".", DETACH), "the old root")
    os.chdir("/")


def become_host(request):
    checked(LIBC.unshare(NEW_NAMESPACES), "unshare")
    if os.fork() != 0:
        os._exit(0)
    outer_pid = os.readlink("/proc/self")  # /proc is still the caller's
    socket.sethostname(request["name"])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    enter_own_root(request["name"], request["root"], request["binds"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps orphans, and survives the exec
    print(outer_pid, flush=True)
    os.execvp("sleep", ["sleep", "infinity"])


def main():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    mount("tmpfs", SCRATCH, "tmpfs", options="mode=755")
    print(os.readlink("/proc/self"), flush=True)
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                become_host(json.loads(line))
            except Exception as error:
                print("cannot make a host:", error, flush=True)
                os._exit(1)


if __name__ == "__main__":
    main()
