"""The archive for aarch64, unpacked in guests of that architecture."""
import tarfile

import pytest

from cluster import HOME
from cluster.arm_guests import ArmCluster, compile_for_arm
from cluster.cluster import PROGRAM
from cluster.live_jobs import LiveJob
from support import finding, loud

pytestmark = pytest.mark.spinning
TOP = f"{HOME}/archive"
# Emulation makes every step some twenty times as slow.
CLUSTERCHECK = [f"{TOP}/bin/clustercheck", "--format=json", "--timeout", "120"]
MPIRUN = ["mpirun", "--hostfile", "hosts", "-n", "2", "--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]


@pytest.fixture(scope="module")
def arm():
    [archive] = PROGRAM.parents[1].glob("build-aarch64/dist/*-linux-aarch64.tar.gz")
    with ArmCluster() as cluster, tarfile.open(archive) as content:
        for member in filter(tarfile.TarInfo.isfile, content):
            cluster.head.write(f"{TOP}/{member.name.split('/', 1)[1]}", content.extractfile(member).read(), member.mode)
        programs = {"alltoall": compile_for_arm("alltoall.c"),
                    "stuck": compile_for_arm("stuck.c", "-O2", "-mbranch-protection=pac-ret+leaf")}
        for node in cluster.nodes:
            for name, program in programs.items():
                node.write(f"/opt/app/{name}", program, 0o755)
        cluster.list_hosts(["node1", "node2"])
        cluster.boot()
        yield cluster


def test_it_checks_a_cluster_with_a_trial(arm):
    assert arm.type_on_guest(["uname", "-m"]).wait().out == "aarch64\n"
    result = arm.type_on_guest([*CLUSTERCHECK, "--", *MPIRUN, "/opt/app/alltoall"]).wait(900)
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], [])
    assert (result.report["trial"]["result"], result.report["trial"]["ranks"]) == ("passed", 2)


def test_two_architectures_in_one_list(arm):
    options = ["--only", "cpu", "--timeout", "120", "--probe", f"{TOP}/libexec/clustercheck-probe"]
    result = arm.check("-w", "head,node[1-2]", *options)
    assert result.status == 1 and finding(result, "cpu.architecture-mismatch")["severity"] == "error"
    assert arm.check("-w", "node[1-2]", *options).status == 0


def test_stacks_with_signed_return_addresses(arm):
    assert "paca" in arm.guests[0].root("cat /proc/cpuinfo")
    job = LiveJob(arm).start(["ssh", "node1", *MPIRUN, "/opt/app/stuck", "receive", "1"]).await_ranks(2)
    arm.guests[0].root("echo 2 > /proc/sys/kernel/perf_event_paranoid")
    arm.guests[1].root("echo 2 > /proc/sys/kernel/perf_event_paranoid")
    # Several looks, since only some samples fall where the stack cannot be unwound.
    for _ in range(5):
        result = arm.type_on_guest([*CLUSTERCHECK, "--hung", "--stacks"]).wait(900)
        groups = {group["call"]: group["function"] for group in result.report["job"]["groups"]}
        assert groups == {"MPI_Recv": "receive_halo", "MPI_Barrier": "end_step"}, (result.report["job"], job.output)


def test_a_rehearsal_changes_nothing(arm):
    """The jail's code for registers is the architecture's own, and this kernel has an early Landlock."""
    arm.head.write(f"{HOME}/kept", "real\n")
    arm.head.write(f"{HOME}/Allrun", "#!/bin/bash\nmkdir run; cd run; ln -s ../kept link; echo new >> link; mv ../kept .\n"
                                     "sleep 999; cd $(cat kept | tail -n 1)\n", 0o755)
    result = arm.type_on_guest([*CLUSTERCHECK, "--rehearse", "--", "./Allrun"]).wait(900)
    assert finding(result, "script.folder-missing")["message"] == "./Allrun:3: the folder new does not exist"
    assert arm.type_on_guest(["sh", "-c", "test ! -e run && cat kept"]).wait().out == "real\n"
