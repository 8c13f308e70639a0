"""What the packages and the build hold. e2e/test_packaging.py installs the packages, and runs them on a cluster."""
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from cluster import launchers
from cluster.cluster import PROGRAM
from cluster.host import wait_until

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    is_static = b"INTERP" not in subprocess.check_output(["readelf", "--program-headers", PROGRAM])
    if not (is_static and shutil.which("dpkg-deb") and shutil.which("rpmbuild")):
        pytest.skip("packages are made from a static build, with dpkg-deb and rpmbuild")
    folder = tmp_path_factory.mktemp("dist")
    (folder / "older").touch()
    (folder / "SHA256SUMS").write_bytes(subprocess.check_output(["sha256sum", "older"], cwd=folder))
    subprocess.run([PROJECT / "scripts/package", "--no-build", folder], check=True, stdout=subprocess.DEVNULL)
    return folder


def test_archive_has_one_top_folder(dist):
    [file] = dist.glob("clustercheck-0.3.0-linux-*.tar.gz")
    top = file.name.removesuffix(".tar.gz")
    with tarfile.open(file) as archive:
        assert {(name.split("/")[0], archive.getmember(name).uid) for name in archive.getnames()} == {(top, 0)}
        for name in ("bin/clustercheck", "share/man/man1/clustercheck.1", "share/bash-completion/completions/clustercheck",
                     "NOTICES.txt", "share/modulefiles/clustercheck/0.3.0"):
            assert archive.getmember(f"{top}/{name}").size > 100


def test_checksums_cover_every_file_and_keep_those_of_others(dist):
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=dist, text=True).splitlines()
    assert sorted(checked) == sorted(f"{file.name}: OK" for file in dist.glob("[co]*")) and len(checked) == 4


def test_no_licence_is_claimed(dist):
    query = ["rpm", "--dbpath", dist / "database", "-qp", "--queryformat", "%{LICENSE}", *dist.glob("*.rpm")]
    assert subprocess.check_output(query) == b"NOASSERTION"


@pytest.mark.parametrize("words", [["--arch", "sparc"], ["--arch"], ["--help"], ["folder", "--no-build"]])
def test_bad_usage_of_the_script(words):
    ended = subprocess.run([PROJECT / "scripts/package", *words], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (2, "", 1)


def test_package_has_the_notices_of_what_is_linked(dist, tmp_path):
    package, root = next(dist.glob("*.deb")), tmp_path / "root"
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    notices = (root / "usr/share/doc/clustercheck/copyright").read_text()
    in_archive = subprocess.check_output(["tar", "-xOf", *dist.glob("*.tar.gz"), "--wildcards", "*/NOTICES.txt"], text=True)
    assert notices == in_archive and "GNU LESSER GENERAL PUBLIC LICENSE" in notices
    built_using = subprocess.check_output(["dpkg-deb", "--field", package, "Built-Using"], text=True)
    listed = subprocess.check_output([root / "usr/bin/clustercheck", "--version", "-v"], text=True)
    for library in ("nettle", "hwloc", "libssh2", "zlib", "fmt", "tomlplusplus", "glibc"):
        assert f"==== {library}" in notices and library in built_using and f"  {library} " in listed
    assert (root / "usr/share/bash-completion/completions/clustercheck").exists()


@pytest.mark.needs("glibc217")
def test_helper_starts_on_glibc_2_17(tmp_path):
    libraries, report = next(Path(launchers.PACKAGES, "glibc217").glob("*/sysroot/lib64")), tmp_path / "report"
    with subprocess.Popen([libraries / "ld-2.17.so", "--library-path", libraries,
                           PROGRAM.parent / "src/trial/sealed-trial-helper",
                           report, tmp_path / "neighbours", tmp_path / "release", "0", "libm.so.6"], env={}) as helper:
        try:
            wait_until(lambda: report.exists() and "undefined symbol: MPI_Init" in report.read_text(),
                       "the helper to load a library")
        finally:
            helper.kill()
