"""The installed forms of the program, each doing its main job away from the checkout."""
import subprocess
from pathlib import Path

import pytest

from cluster import HOME, gate
from support import loud

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([PROJECT / "scripts/package", "--no-build", folder], check=True, stdout=subprocess.DEVNULL)
    return lambda pattern: next(folder.glob(pattern)).read_bytes()


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster()
    cluster.head.root("rm /usr/local/bin/clustercheck")
    return cluster


@pytest.mark.parametrize("suffix, install", [("deb", "dpkg --path-include='*' -i"), ("rpm", "rpm --dbpath /run/rpm -i")])
def test_package(cluster, files, suffix, install):
    cluster.head.write(f"/tmp/package.{suffix}", files(f"*.{suffix}"))
    cluster.head.root(f"{install} /tmp/package.{suffix}")
    assert loud(cluster.check()) == []
    assert "--baseline" in cluster.head.run("man clustercheck").out


def test_archive_in_a_home_through_its_modulefile(cluster, files):
    head = cluster.head
    head.write(f"{HOME}/archive.tar.gz", files("*.tar.gz"))
    assert head.run("tar -xf archive.tar.gz; mkdir modules; ln -s $PWD/clustercheck-*/share/modulefiles/* modules").status == 0
    for modules in (f"{HOME}/clustercheck-*/share/modulefiles", f"{HOME}/modules"):
        load = f'eval "$(MODULEPATH=$(echo {modules}) modulecmd sh load clustercheck)"; '
        result = head.run(load + "clustercheck --format json hosts")
        assert (result.status, loud(result)) == (0, []) and "12 of 12 pairs" in result.out
    assert "--baseline" in head.run(load + "man clustercheck").out
    assert "--baseline" in head.run(load + "man clustercheck", env={"MANPATH": "/usr/share/man"}).out


def test_modulefile_under_lmod(make_cluster, files):
    head = gate.with_image(make_cluster, "debian").head
    head.write("/tmp/archive.tar.gz", files("*.tar.gz"))
    head.root("tar -xf /tmp/archive.tar.gz -C /image/srv; mount --rbind /dev /image/dev")
    script = (". /usr/share/lmod/lmod/init/bash; module use /srv/*/share/modulefiles; module load clustercheck;"
              "clustercheck --version")
    assert head.root(["chroot", "/image", "bash", "-c", script]).startswith("clustercheck 0.")


def test_archives_program_needs_nothing_but_ssh_and_getent(cluster, files):
    head = cluster.head
    head.write("/tmp/archive.tar.gz", files("*.tar.gz"))
    head.root("mkdir /bare; tar -xf /tmp/archive.tar.gz -C /run; cp /run/clustercheck-*/bin/clustercheck /bare;"
              "for tool in /usr/bin/ssh /usr/bin/getent; do cp --parents -L $tool $(ldd $tool | grep -o '/[^ ]*') /bare; done;"
              "cp --parents /etc/passwd /etc/hosts /etc/nsswitch.conf /bare;"
              f"for folder in /proc /sys /dev /tmp {HOME}; do mkdir -p /bare$folder; mount --rbind $folder /bare$folder; done")
    assert head.root("find /bare/lib /bare/usr -name '*hwloc*' -o -name '*cares*' -o -name '*stdc++*' -o -name '*ssh2*'") == ""
    result = head.run(["chroot", "--userspec=mpi", "/bare", "/clustercheck", "--format=json", f"{HOME}/hosts"],
                      user="root", env={"HOME": HOME, "USER": "mpi", "PATH": "/usr/sbin:/usr/bin"})
    assert [one for one in loud(result) if not one[0].startswith("system.os")] == [] and "12 of 12 pairs" in result.out
