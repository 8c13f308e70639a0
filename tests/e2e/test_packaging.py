"""The installed forms of the program, each doing its main job away from the checkout."""
import subprocess
from pathlib import Path

from cluster import HOME
from support import loud

PROJECT = Path(__file__).parents[2]


def test_debian_package_and_static_program(cluster, tmp_path):
    subprocess.run([PROJECT / "scripts/package", "--no-build", tmp_path], check=True, stdout=subprocess.DEVNULL)
    head = cluster.head
    head.root("rm /usr/local/bin/clustercheck")
    head.write("/tmp/package.deb", next(tmp_path.glob("*.deb")).read_bytes())
    head.root("dpkg --path-include='*' -i /tmp/package.deb")
    assert loud(cluster.check()) == []
    assert "--baseline" in head.run("man clustercheck").out

    # A root with nothing but ssh, getent and what those two need.
    head.write("/bare/clustercheck", next(tmp_path.glob("clustercheck-*-static")).read_bytes(), 0o755)
    head.root("for tool in /usr/bin/ssh /usr/bin/getent; do cp --parents -L $tool $(ldd $tool | grep -o '/[^ ]*') /bare; done;"
              "cp --parents /etc/passwd /etc/hosts /etc/nsswitch.conf /bare;"
              f"for folder in /proc /sys /dev /tmp {HOME}; do mkdir -p /bare$folder; mount --rbind $folder /bare$folder; done")
    assert head.root("find /bare/lib /bare/usr -name '*hwloc*' -o -name '*cares*' -o -name '*stdc++*' -o -name '*ssh2*'") == ""
    result = head.run(["chroot", "--userspec=mpi", "/bare", "/clustercheck", "--format=json", f"{HOME}/hosts"],
                      user="root", env={"HOME": HOME, "USER": "mpi", "PATH": "/usr/sbin:/usr/bin"})
    assert [one for one in loud(result) if not one[0].startswith("system.os")] == [] and "12 of 12 pairs" in result.out
