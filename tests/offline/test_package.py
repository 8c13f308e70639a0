"""What the package and the build hold. e2e/test_packaging.py installs the package, and runs it on a cluster."""
import shutil
import subprocess
from pathlib import Path

import pytest

from cluster import launchers
from cluster.cluster import PROGRAM
from cluster.host import wait_until

PROJECT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="the package is made with dpkg-deb")
def test_package_has_the_notices_of_what_is_linked(tmp_path):
    subprocess.run([PROJECT / "scripts/package", "--no-build", tmp_path], check=True, stdout=subprocess.DEVNULL)
    package, root = next(tmp_path.glob("*.deb")), tmp_path / "root"
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    notices = (root / "usr/share/doc/clustercheck/copyright").read_text()
    assert notices == next(tmp_path.glob("*-notices.txt")).read_text() and "GNU LESSER GENERAL PUBLIC LICENSE" in notices
    built_using = subprocess.check_output(["dpkg-deb", "--field", package, "Built-Using"], text=True)
    listed = subprocess.check_output([root / "usr/bin/clustercheck", "--version", "-v"], text=True)
    for library in ("nettle", "hwloc", "libssh2", "zlib", "fmt", "tomlplusplus", "glibc"):
        assert f"==== {library}" in notices and library in built_using and f"  {library} " in listed
    assert (root / "usr/share/bash-completion/completions/clustercheck").exists()


@pytest.mark.needs("glibc217")
def test_helper_starts_on_glibc_2_17(tmp_path):
    libraries, report = next(Path(launchers.PACKAGES, "glibc217").glob("*/sysroot/lib64")), tmp_path / "report"
    with subprocess.Popen([libraries / "ld-2.17.so", "--library-path", libraries, PROGRAM.parent / "checks/trial-helper", report,
                           tmp_path / "neighbours", tmp_path / "release", "0", "libm.so.6"], env={}) as helper:
        try:
            wait_until(lambda: report.exists() and "undefined symbol: MPI_Init" in report.read_text(),
                       "the helper to load a library")
        finally:
            helper.kill()
