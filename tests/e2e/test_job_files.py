"""The job's own files: each verdict is held against the real launch, mostly of Debian's LAMMPS."""
import json
import shlex
import time

import pytest

from cluster import hardware, slurm
from cluster.host import HOME, USER
from real_launches import APP, check, with_program
from support import finding, loud

JOB = "/scratch/job"
MPIRUN = "mpirun --mca pml ob1 --mca btl tcp,self"
MELT = """lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
dump all all atom 1 dump.%
run 1
"""
FINISHED = "Total wall time"
QUICK = ("--only", "paths,mpi")


def with_local_folder(cluster, options="size=4m"):
    """Every host has a small disk of its own at /scratch, and the job starts there."""
    for host in cluster.hosts:
        host.root(f"mkdir /scratch; mount -t tmpfs -o {options} disk /scratch; install -d -o {USER} {JOB}")
    cluster.cwd = JOB
    return cluster


def put(hosts, name, content=MELT):
    for host in hosts:
        host.write(f"{JOB}/{name}", content, 0o666)


def launch(cluster, line):
    return cluster.type(shlex.split(line)).wait(40)


def worst(result):
    return [(one["code"], one["severity"], one["hosts"]) for one in result.report["findings"] if one["severity"] != "note"]


def says_not_shared(result):
    return any("is not shared" in caveat for caveat in result.report["caveats"])


@pytest.mark.parametrize("fault, code, words", [
    ("cat /dev/zero >/scratch/filler || true", "paths.full", "is full"),
    ("for n in $(seq 50); do touch /scratch/$n || break; done", "paths.full", "out of inodes"),
    ("mount -o remount,ro /scratch", "paths.read-only", "read-only file system")], ids=["bytes", "inodes", "read-only"])
def test_working_directory_takes_no_output_on_one_host(make_cluster, fault, code, words):
    cluster = with_local_folder(make_cluster(2), "size=1m,nr_inodes=40")
    put(cluster.hosts, "in.melt")
    cluster["node1"].root(fault)
    line = f"{MPIRUN} -H head,node1 lmp -in in.melt"
    result = check(cluster, line, *QUICK)
    assert worst(result) == [(code, "warning", ["node1"])] and words in finding(result, code)["message"]
    assert worst(check(cluster, line, *QUICK, "--writes", ".", "--writes", "/scratch")) == [(code, "error", ["node1"])]

    real = launch(cluster, line)
    if words == "is full":
        assert real.status == 0 and cluster["node1"].read(f"{JOB}/dump.1") == "" != cluster.head.read(f"{JOB}/dump.0")
    else:
        assert real.status != 0 and not cluster["node1"].path(f"{JOB}/dump.1").exists()


def test_input_is_only_on_the_head(make_cluster):
    cluster = with_local_folder(make_cluster(3))
    put([cluster.head], "in.melt")
    line = f"{MPIRUN} -H node1,node2 lmp -in in.melt"
    assert "Cannot open input script" in (real := launch(cluster, line)).out + real.err
    result = check(cluster, line, "--save", f"{HOME}/run.json")
    assert worst(result) == [("paths.input-missing", "warning", ["node1", "node2"])] and result.status == 0
    assert worst(cluster.check("--from", f"{HOME}/run.json")) == worst(result)
    assert worst(check(cluster, line, *QUICK, "--needs", "in.melt")) == [("paths.input-missing", "error", ["node1", "node2"])]

    put(cluster.nodes, "in.melt")
    assert FINISHED in launch(cluster, line).out and loud(check(cluster, line, *QUICK, "--needs", "in.melt")) == []


def test_input_file_missing(make_cluster):
    cluster = make_cluster(2)
    line = f"{MPIRUN} -H head,node1 lmp -in in.melt"
    assert "Cannot open input script" in (real := launch(cluster, line)).out + real.err
    assert worst(check(cluster, line)) == [("paths.input-missing", "warning", ["head"])]

    cluster.head.write(f"{HOME}/in.melt", MELT)
    assert FINISHED in launch(cluster, line).out
    healthy = check(cluster, line, "--needs", "in.melt", "--writes", ".:1M")
    assert (loud(healthy), healthy.report["caveats"]) == ([], [])


def test_folder_that_all_hosts_have_and_none_shares(make_cluster):
    cluster = with_local_folder(make_cluster(2))
    put(cluster.hosts, "relay.py", "from mpi4py import MPI\n"
                                   "if MPI.COMM_WORLD.rank == 0:\n    open('plan', 'w').close()\n"
                                   "MPI.COMM_WORLD.Barrier()\nopen('plan')\n")
    line = f"{MPIRUN} -H head,node1 python3 {JOB}/relay.py"
    assert "FileNotFoundError" in launch(cluster, line).err
    result = check(cluster, line, *QUICK)
    assert loud(result) == [] and says_not_shared(result)
    assert not says_not_shared(check(cluster, f"{MPIRUN} -H node1:2 python3 relay.py", *QUICK))
    assert not says_not_shared(cluster.check(*QUICK, f"{HOME}/hosts"))

    cluster.cwd = HOME
    assert launch(cluster, line).status == 0 and not says_not_shared(check(cluster, line, *QUICK))


def test_old_outputs_and_a_folder_that_nobody_may_write_to_are_no_alarm(make_cluster):
    cluster = with_local_folder(make_cluster(2))
    put(cluster.hosts, "in.melt")
    put([cluster.head], "melt.txt", "from an earlier run")
    line = f"{MPIRUN} -H node1,head lmp -i in.melt -log melt.txt"
    assert loud(check(cluster, line, *QUICK)) == [] and FINISHED in launch(cluster, line).out
    assert loud(check(cluster, f"{MPIRUN} -H head,node1 -wdir /usr lmp -in {JOB}/in.melt", *QUICK)) == []


def test_each_program_has_its_own_inputs_and_directory(make_cluster):
    cluster = with_program(with_local_folder(make_cluster(2)))
    put([cluster.head], "ocean.nml")
    put(cluster.hosts, "air/air.nml")
    line = f"{MPIRUN} -H head -n 1 {APP} ocean.nml : -H node1 -n 1 -wdir {JOB}/air {APP} --input=air.nml"
    assert loud(check(cluster, line, *QUICK)) == []
    cluster["node1"].root(f"rm {JOB}/air/air.nml")
    result = check(cluster, line, *QUICK)
    assert loud(result) == [("paths.input-missing", ["node1"])]
    assert f"{JOB}/air/air.nml" in finding(result, "paths.input-missing")["message"]


def test_one_cause_is_one_finding(make_cluster):
    cluster = with_local_folder(make_cluster(3))
    put([cluster.head, cluster["node1"]], "in.melt")
    put([cluster.head, cluster["node1"]], "train.py", "import mpi4py.MPI\n")
    line = f"{MPIRUN} -H head,node1,node2"
    assert loud(check(cluster, f"{line} python3 train.py", *QUICK)) == [("mpi.program-missing", ["node2"])]
    cluster["node2"].root(f"rmdir {JOB}")
    result = check(cluster, f"{line} lmp -in in.melt", *QUICK, "--needs", "train.py", "--writes", ".")
    assert loud(result) == [("paths.cwd-missing", ["node2"])]


def test_needs_and_writes_with_a_plain_hostfile(make_cluster):
    cluster = with_local_folder(make_cluster(3), "size=8t")
    put(cluster.hosts, "mesh", "whole")
    options = [f"{HOME}/hosts", "--only", "paths", "--needs", "mesh", "--writes", f"{JOB}:3T"]
    before = cluster["node1"].path(JOB).stat().st_mtime_ns
    assert (healthy := cluster.check(*options)).status == 0 and loud(healthy) == []
    assert cluster["node1"].path(JOB).stat().st_mtime_ns == before

    put([cluster["node1"]], "mesh", "wh")
    cluster["node2"].root(f"chmod 600 {JOB}/mesh; mount -o remount,size=2t /scratch")
    result = cluster.check(*options)
    assert result.status == 1 and sorted(worst(result)) == [
        ("paths.full", "error", ["node2"]), ("paths.input-differs", "error", ["node1"]),
        ("paths.input-missing", "error", ["node2"])]
    assert "node2 has 2 TiB" in json.dumps(finding(result, "paths.full"))


def test_needed_file_of_another_size_follows_the_reference(make_cluster):
    cluster = with_local_folder(make_cluster(5))
    put(cluster.hosts, "mesh", "whole")
    put(cluster.nodes[1:], "mesh", "wh")
    for who, odd in {"head": ["node2", "node3", "node4"], "majority": ["head", "node1"], "node2": ["head", "node1"]}.items():
        result = cluster.check(f"{HOME}/hosts", "--only", "paths", "--needs", "mesh", "--reference", who)
        assert worst(result) == [("paths.input-differs", "error", odd)]


def test_needs_in_an_allocation(make_cluster):
    cluster = make_cluster(3)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    for host in (cluster.head, cluster["node1"]):
        host.write("/opt/mesh", "whole")
    result = cluster.check("--only", "paths", "--needs", "/opt/mesh", "--writes", ".:1M")
    assert worst(result) == [("paths.input-missing", "error", ["node2"])]


def test_hung_mount_is_one_finding(make_cluster):
    cluster = with_program(with_local_folder(make_cluster(2)))
    names = [f"/data/part{number}/mesh" for number in range(20)]
    for name in names:
        cluster.head.write(name, "")
    cluster.head.root("chmod 777 /data/part0")
    for host in cluster.hosts:
        host.root(f"ln -s /data/part1 {JOB}/link")
    hardware.hang_mount(cluster["node1"], "/data")
    line = f"{MPIRUN} -H head,node1 {APP} {' '.join(names)}"
    needs = [word for name in [*names, "link/mesh"] for word in ("--needs", name)]
    for options in ([], [*needs, "--writes", "/data/part0"]):
        began = time.monotonic()
        result = check(cluster, line, "--only", "paths", "--timeout", "5", *options)
        assert worst(result) == [("paths.hung-mount", "error", ["node1"])] and time.monotonic() - began < 7
        assert finding(result, "paths.hung-mount")["message"] == "/data does not respond on node1"
    cluster.await_no_leftovers()
