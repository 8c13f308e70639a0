"""The image gate, on a real root from debootstrap."""
import json

import pytest

from cluster.gate import GATE, with_image
from support import finding, loud

WITH_BASELINE = [*GATE, "--baseline", "/opt/golden.json"]


@pytest.fixture
def builder(make_cluster):
    """A machine with the image at /image, and its golden snapshot."""
    cluster = with_image(make_cluster, "debian")
    # The golden snapshot comes from inside the root, as from a node that runs the image.
    cluster.head.root("cp /usr/local/bin/clustercheck /image; chroot /image /clustercheck --local --image --save /golden.json;"
                      "mv /image/golden.json /opt; rm /image/clustercheck")
    return cluster


def drift(result):
    return {one["subject"]: one for one in result.report["findings"] if one["code"] == "baseline.drift"}


def test_golden_image_and_a_rebuild_pass(builder):
    before = builder.head.root("find /run/upper")
    passed = builder.run(*WITH_BASELINE)
    assert passed.status == 0 and "ok mpi" in passed.out and "ok baseline" in passed.out
    assert builder.head.root("find /run/upper") == before
    # As a rebuild leaves it: other times, and the package list in another order.
    builder.head.root("find /image/etc /image/usr/bin/orte* -type f -exec touch {} +")
    paragraphs = builder.head.read("/image/var/lib/dpkg/status").strip().split("\n\n")
    builder.head.write("/image/var/lib/dpkg/status", "\n\n".join(reversed(paragraphs)) + "\n")
    assert builder.check(*WITH_BASELINE).report["findings"] == builder.check(*GATE).report["findings"] == []


@pytest.mark.parametrize("damage, code, words", [
    ("rm usr/lib/*/libevent_core*", "mpi.image-incomplete", "orted"),
    ("rm usr/lib/*/libopen-rte.so*", "mpi.image-incomplete", "libopen-rte.so.40"),
    ("rm usr/lib/*/libpmix.so* usr/lib/*/pmix2/lib/libpmix.so*", "mpi.image-incomplete", "mca_pmix"),
    ("truncate -s 20000 usr/lib/*/libmpi.so.40.*", "mpi.image-incomplete", "the end of libmpi"),
    ("rm usr/bin/orted", "mpi.image-incomplete", "daemon"),
    (": > usr/bin/orted", "mpi.image-incomplete", "daemon"),
    ("chmod -x usr/bin/orted", "mpi.image-incomplete", "daemon"),
    ("rm usr/bin/orterun", "mpi.image-incomplete", "the launcher,"),
    ("truncate -s 0 usr/lib/*/openmpi/lib/openmpi3/mca_pml_ob1.so", "mpi.image-incomplete", "mca_pml_ob1"),
    ("rm usr/lib/*/openmpi/lib/openmpi3/mca_plm_*", "mpi.image-incomplete", "mca_plm_rsh"),
    ("rm usr/lib/*/openmpi/lib/openmpi3/mca_btl_tcp.so", "mpi.image-incomplete", "mca_btl_tcp"),
    ("rm usr/lib/*/openmpi/lib/openmpi3/mca_routed_*", "mpi.image-incomplete", "mca_routed_*"),
    ("rm usr/lib/*/openmpi/lib/openmpi3/mca_pmix_ext*", "mpi.image-incomplete", "mca_pmix_ext"),
    ("rm -r usr/lib/*/openmpi/lib/openmpi3", "mpi.image-incomplete", "plug-ins"),
    ("echo '\nbtl = self' >> etc/openmpi/openmpi-mca-params.conf", "mpi.image-no-transport", "btl = self"),
    ("echo '\nbtl_tcp_if_exclude = docker0' >> etc/openmpi/openmpi-mca-params.conf", "mpi.image-no-transport", "excludes lo"),
    ("rm usr/bin/getent usr/bin/dash", "system.tool-missing", "sh and getent")])
def test_broken_image_fails_without_a_baseline(builder, damage, code, words):
    builder.head.root(f"cd /image; {damage}")
    result = builder.check(*GATE)
    assert (result.status, loud(result)) == (1, [(code, ["head"])]) and words in str(finding(result, code))


def test_choice_of_a_fabric_is_no_fault(builder):
    builder.head.write("/image/etc/openmpi/openmpi-mca-params.conf", "pml = ucx\nbtl = self,vader\nbtl_tcp_if_include = ib0\n")
    assert loud(builder.check(*GATE)) == []


def test_lost_programs_and_changed_packages_are_drift(builder):
    head = builder.head
    head.root("cd /image; rm usr/sbin/sshd usr/lib/*/openmpi/lib/openmpi3/mca_btl_ofi.so")
    assert loud(builder.check(*GATE)) == []
    head.root("chroot /image dpkg --force-all --remove sed")
    head.replace("/image/var/lib/dpkg/status", "Package: tar\n", "Package: gtar\n")
    head.root("sed -i '/^Package: bash$/,/^$/s/^Version: .*/Version: 9/' /image/var/lib/dpkg/status")
    changes = {subject: {line["label"]: line["text"] for line in one["details"]}
               for subject, one in drift(builder.check(*WITH_BASELINE)).items()}
    assert (changes["ssh_programs"], changes["mpi_plug_ins"]) == ({"removed": "sshd"}, {"removed": "mca_btl_ofi"})
    packages = changes["installed_packages"]
    assert packages["added"].startswith("gtar ") and packages["removed"].startswith("sed ")
    assert packages["changed"].endswith(" to 9")


def test_baked_identity_and_another_mpi(builder):
    head = builder.head
    saved = {one["name"]: one["values"][0].get("value") for one in json.loads(head.read("/opt/golden.json"))["attributes"]}
    version = head.root("mpirun --version").split()[3]
    assert saved["mpi_version"] == f"Open MPI {version}"
    other = version[:-1] + "0"
    head.root(f"sed -i 's/{version}/{other}/g' $(realpath /image/usr/lib/*/libopen-pal.so.40)")
    head.write("/image/etc/ssh/ssh_host_ed25519_key", "a key")
    head.write("/image/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
    head.write("/image/etc/security/limits.d/mpi.conf", "* - memlock 64\n")
    result = builder.check(*WITH_BASELINE)
    assert result.status == 1
    assert {code for code, _ in loud(result)} == {"baseline.drift", "ssh.baked-host-key", "system.baked-machine-id"}
    assert set(drift(result)) == {"mpi_version", "mpi_files", "limits_config"}
    assert f"was Open MPI {version}, now Open MPI {other}" in drift(result)["mpi_version"]["message"]
