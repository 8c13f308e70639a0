"""A quota that only the file server knows."""
from pathlib import Path

from cluster import full_server
from cluster.host import wait_until
from support import finding


def test_used_up_quota_shows_without_writes(machine):
    head = machine.head
    head.write("/opt/server.py", Path(full_server.__file__).read_text())
    head.start("mkdir /scratch; exec 3<>/dev/fuse; "
               "mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other full /scratch; "
               "exec python3 /opt/server.py 2>/run/names", user="root", cwd="/")
    wait_until(lambda: " /scratch " in head.read("/proc/1/mounts"), "the mount")
    for arguments in (["--local"], ["--", "mpirun", "-n", "1", "/bin/true"]):
        used_up = finding(machine.check(*arguments, cwd="/scratch"), "paths.full")
        assert (used_up["severity"], used_up["message"]) == ("warning", "your quota in /scratch is used up")
    made, removed = ({line[2:] for line in head.read("/run/names").splitlines() if line[0] == sign} for sign in "+-")
    assert made == removed and len(made) == 2
