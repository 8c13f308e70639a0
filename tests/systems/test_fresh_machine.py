"""Both commands of the README on a bare Debian 13, as far as the offline tests. They fetch packages, as a user's would."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cluster import HOME, launchers, slurm
from cluster.debian_roots import BARE_DEBIAN_13, FOLDER
from cluster.host import UID
from support import copy_project, finding, loud

pytestmark = pytest.mark.spinning
CHECKOUT = "/srv/clustercheck"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class FreshMachine:
    """A copy of the bare root, with the project's files and without its history."""

    def __init__(self, name, owner=0):
        self.root, self.owner = FOLDER / f"fresh-{name}", owner
        self.checkout = Path(f"{self.root}{CHECKOUT}")
        self.remove()
        subprocess.run(["cp", "-a", BARE_DEBIAN_13.folder(), self.root], check=True)
        copy_project(self.checkout)
        for path in ("/etc/hosts", "/etc/resolv.conf", CERTIFICATES):
            self.add(path, path)
        (self.root / "home/user").mkdir()
        with open(self.root / "etc/passwd", "a") as accounts:
            print(f"user:x:{UID}:{UID}::/home/user:/bin/bash", file=accounts)
        subprocess.run(["chown", "-R", f"{owner}:{owner}", self.checkout, self.root / "home/user"], check=True)

    def add(self, source, path):
        Path(f"{self.root}{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, f"{self.root}{path}")

    def remove(self):
        subprocess.run(["rm", "-rf", "--one-file-system", self.root], check=True)

    def type(self, command, path="/usr/local/bin:/usr/sbin:/usr/bin", **variables):
        """The mounts and the processes end with the command."""
        enter = (f"mount --rbind {self.root} {self.root}; mount -t proc proc {self.root}/proc;"
                 f"mount --rbind /sys {self.root}/sys; mount --rbind /dev {self.root}/dev;"
                 f"mount -t tmpfs tmpfs {self.root}/dev/shm;"
                 f'exec {shutil.which("chroot")} --userspec={self.owner}:{self.owner} {self.root} env -C {CHECKOUT} "$@"')
        variables |= {"PATH": path, "HOME": "/home/user", "SSL_CERT_FILE": CERTIFICATES,
                      "CLUSTERCHECK_MESON_OPTIONS": "--werror"}
        return subprocess.run(["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", enter, "sh",
                               *(f"{name}={value}" for name, value in variables.items()), *command.split()],
                              env={"PATH": os.environ["PATH"]}, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def assert_works(self, command, *texts, **options):
        ended = self.type(command, **options)
        assert ended.returncode == 0 and all(text in ended.stdout for text in texts), ended.stdout[-6000:] + ended.stderr[-6000:]
        return ended

    def assert_both_commands_work(self, test_command, **options):
        self.assert_works("scripts/run --local --only cpu,limits", "No problems", **options)
        self.assert_works("scripts/run --version -v", "libdw", "libibverbs", **options)
        self.assert_works(test_command, "Status: SUCCESS", " passed", **options)

    def dynamic_section(self, program):
        return subprocess.check_output(["readelf", "-d", self.checkout / "build" / program], text=True)


def test_as_root():
    machine = FreshMachine("root")
    machine.assert_both_commands_work("scripts/test --offline")
    assert "no dynamic section" in machine.dynamic_section("clustercheck")
    machine.remove()


@pytest.fixture(scope="module")
def users():
    """The machine of a user who has only micromamba, after the first command."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    machine = FreshMachine("user", UID)
    assert machine.type("scripts/run").returncode == 2
    machine.add(shutil.which("micromamba"), "/usr/local/bin/micromamba")
    machine.assert_works("scripts/run --version", "clustercheck")
    yield machine
    machine.remove()


def test_as_a_user_with_only_micromamba(users):
    users.assert_both_commands_work("scripts/test")
    assert f"{CHECKOUT}/build-environment/lib" in users.dynamic_section("clustercheck-probe")
    for helper in ("src/trial/sealed-trial-helper", "lib/sealed-verbs-helper"):
        assert "libc.so.6" in users.dynamic_section(helper) and "PATH" not in users.dynamic_section(helper)


@pytest.mark.parametrize("transport", ["ssh", "srun"])
def test_that_build_on_a_cluster(users, make_cluster, transport):
    cluster = make_cluster(3, binds=[(str(users.checkout), CHECKOUT)])
    launchers.install_program(cluster)
    if transport == "srun":
        slurm.start_slurm(cluster)
        slurm.allocate(cluster)
    line = launchers.launch_line(cluster) if transport == "ssh" else ["srun", "--mpi=pmix", cluster.program]
    command = [f"{CHECKOUT}/build/clustercheck", "--format=json", "--", *line]
    result = cluster.type(command).wait()
    assert (result.status, loud(result), result.report["trial"]["result"]) == (0, [], "passed")
    cluster["node2"].root(["umount", CHECKOUT])
    result = cluster.type(command).wait()
    assert (result.report["verdict"], loud(result)) == ("incomplete", [("probe.cannot-run", ["node2"])])
    assert "a folder that the hosts share" in finding(result, "probe.cannot-run")["fix"]


def test_that_build_leaves_out_what_a_wrapper_preloads(users, make_cluster):
    cluster = make_cluster(2, binds=[(str(users.checkout), CHECKOUT)])
    launchers.install_program(cluster)
    cluster.head.write(f"{HOME}/mark.so", launchers.marking_library(), 0o755)
    cluster.head.write(f"{HOME}/profile.sh", f'#!/bin/sh\nLD_PRELOAD={HOME}/mark.so exec "$@"\n', 0o755)
    *launcher, program = launchers.launch_line(cluster)
    report = cluster.type([f"{CHECKOUT}/build/clustercheck", "--format=json", "--program", program, "--", *launcher,
                           "./profile.sh", program]).wait().report
    assert report["trial"]["result"] == "passed" and "LD_PRELOAD" in report["unseen"][0]
    assert not cluster.head.path(f"{HOME}/ran").exists()


def test_as_a_user_who_has_the_libraries(users):
    """The prefix of the test above stands for a site's modules, and no tool could install anything."""
    machine = FreshMachine("modules", UID)
    prefix = f"{CHECKOUT}/build-environment"
    # It only works at the path that it was made for, so the checkout moves instead.
    machine.checkout.rename(machine.root / "home/user/checkout")
    machine.checkout.mkdir()
    subprocess.run(["cp", "-al", users.checkout / "build-environment", machine.checkout], check=True)
    ended = machine.assert_works("/home/user/checkout/scripts/run --local --only cpu,limits", "No problems",
                                 path=f"{prefix}/bin:/usr/bin", LD_LIBRARY_PATH=f"{prefix}/lib")
    assert "Installing" not in ended.stderr and not (machine.root / "home/user/checkout/build-environment").exists()
    machine.remove()
