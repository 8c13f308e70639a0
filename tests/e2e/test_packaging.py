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
    notices = head.read("/usr/share/doc/clustercheck/copyright")
    assert notices == next(tmp_path.glob("*-notices.txt")).read_text() and "GNU LESSER GENERAL PUBLIC LICENSE" in notices
    built_using, listed = head.root("dpkg-query -W -f '${Built-Using}' clustercheck"), cluster.run("--version", "-v").out
    for library in ("nettle", "hwloc", "libssh2", "zlib", "fmt", "tomlplusplus", "glibc"):
        assert f"==== {library}" in notices and library in built_using and f"  {library} " in listed
    assert "--baseline" in head.run("man clustercheck").out
    assert head.path("/usr/share/bash-completion/completions/clustercheck").exists()

    # A root with nothing but ssh, getent and what those two need.
    head.write("/bare/clustercheck", next(tmp_path.glob("clustercheck-*-static")).read_bytes(), 0o755)
    head.root("for tool in /usr/bin/ssh /usr/bin/getent; do cp --parents -L $tool $(ldd $tool | grep -o '/[^ ]*') /bare; done;"
              "cp --parents /etc/passwd /etc/hosts /etc/nsswitch.conf /bare;"
              f"for folder in /proc /sys /dev /tmp {HOME}; do mkdir -p /bare$folder; mount --rbind $folder /bare$folder; done")
    assert head.root("find /bare/lib /bare/usr -name '*hwloc*' -o -name '*cares*' -o -name '*stdc++*' -o -name '*ssh2*'") == ""
    result = head.run(["chroot", "--userspec=mpi", "/bare", "/clustercheck", "--format=json", f"{HOME}/hosts"],
                      user="root", env={"HOME": HOME, "USER": "mpi", "PATH": "/usr/sbin:/usr/bin"})
    assert [one for one in loud(result) if not one[0].startswith("system.os")] == [] and "12 of 12 pairs" in result.out


def test_examples_work(machine):
    for file in (PROJECT / "examples").rglob("*"):
        if file.is_file():
            machine.head.write(f"/opt/{file.relative_to(PROJECT)}", file.read_bytes(), file.stat().st_mode & 0o755)
    machine.head.write(f"{HOME}/.config/clustercheck/config.toml", machine.head.read("/opt/examples/config.toml"))
    assert machine.run("--lint", "/opt/examples/openmpi.hosts").status == 0
    machine.head.path(f"{HOME}/.config/clustercheck/config.toml").unlink()
    machine.head.replace("/opt/examples/config.toml", "# checks-dir", "checks-dir")
    result = machine.check("--local", "--config", "/opt/examples/config.toml", "--only", "site", "--save", "run.json")
    assert result.status == 0 and "site.sysctl.overcommit_memory" in machine.head.read(f"{HOME}/run.json")
    for name, launcher in [("openmpi.hosts", "openmpi4"), ("mpich.hosts", "mpich")]:
        assert machine.run("--lint", "--mpi", launcher, f"/opt/examples/{name}").status == 0
    shown = machine.run("--from", "/opt/examples/demo-snapshot.json").out
    assert shown in (PROJECT / "README.md").read_text()
