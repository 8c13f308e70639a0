"""Faults that users have reported in public, each set up again and held against the real launch."""
import json
import shlex

import pytest

from cluster import HOME, hardware, launchers, slurm
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from real_launches import APP, assert_runs, check, really_launch, with_program
from support import assert_refused, finding, loud

NODES = ["node1", "node2"]
# Hydra waits for ever for a daemon that does not start, so each wait for it is kept short.
HYDRA_SECONDS = 4
LIBRARY_FOLDER = "/opt/runtime/lib"


def line_for_all_hosts(cluster):
    return shlex.join(launchers.launch_line(cluster))


def assert_fails(cluster, line, ranks, words):
    """The launch ends by itself, without having run, and its output has these words."""
    ran, real = really_launch(cluster, line, ranks, 40)
    assert not ran and not real.timed_out and words in real.out + real.err, real


def assert_hangs(cluster, line, ranks, words):
    ran, real = really_launch(cluster, line, ranks, HYDRA_SECONDS)
    assert not ran and real.timed_out and words in real.out + real.err, real


def assert_stopped(cluster, line, code, culprits):
    """The only finding above a note is this error, which is returned."""
    result = check(cluster, line, *([] if cluster.launcher.is_open_mpi else ["--timeout", "3"]))
    assert (result.status, loud(result)) == (1, [(code, culprits)]), result.report["findings"]
    found = finding(result, code)
    assert found["severity"] == "error"
    return found


@pytest.mark.parametrize("launcher", ["intel"])
def test_hydra_interface_pinned(make_cluster, launcher):
    cluster = with_program(make_cluster(3, launcher))
    cluster.forget_name("head")
    cluster.head.append("/etc/hosts", f"{cluster.head.address} head\n")
    line = line_for_all_hosts(cluster)
    assert not really_launch(cluster, line, 3, HYDRA_SECONDS)[0], "the name must matter without the variable"
    cluster.env["I_MPI_HYDRA_IFACE"] = "eth0"
    result = assert_runs(cluster, line, 3, warnings=["dns.unresolvable"])
    assert loud(result) == [("dns.unresolvable", ["head"])]


def move_daemons_library(cluster):
    """To a folder that only the variable of the user's shell names."""
    library = "libopen-rte" if cluster.launcher.is_open_mpi else "libhwloc"
    for host in cluster.hosts:
        host.root(f"mkdir -p {LIBRARY_FOLDER}; mv /usr/lib/*/{library}.so* {LIBRARY_FOLDER}")
    cluster.env["LD_LIBRARY_PATH"] = LIBRARY_FOLDER


def test_daemon_library_path_passed(make_cluster):
    cluster = with_program(make_cluster(3))
    move_daemons_library(cluster)
    cluster.launch_options = [*cluster.launcher.options, "--mca", "plm_rsh_pass_libpath", LIBRARY_FOLDER]
    assert_runs(cluster, line_for_all_hosts(cluster), 3)


@pytest.mark.parametrize("launcher, assert_outcome", [("openmpi4", assert_fails), ("mpich", assert_hangs)])
def test_daemon_library_on_local_path(make_cluster, launcher, assert_outcome):
    cluster = with_program(make_cluster(3, launcher))
    move_daemons_library(cluster)
    if cluster.launcher.is_open_mpi:
        # The ranks need that library too. -x passes the variable to them, and not to the daemons.
        cluster.launch_options = [*cluster.launcher.options, "-x", "LD_LIBRARY_PATH"]
    line = line_for_all_hosts(cluster)
    assert_outcome(cluster, line, 3, "error while loading shared libraries")
    found = assert_stopped(cluster, line, "mpi.daemon-cannot-load", NODES)
    assert f"LD_LIBRARY_PATH={LIBRARY_FOLDER}" in found["fix"]


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5"])
def test_opal_prefix_left_over(make_cluster, launcher):
    cluster = with_program(make_cluster(2, launcher))
    for host in cluster.hosts:
        host.root("mkdir -p /opt/other/bin /opt/other/lib")
    cluster.env["OPAL_PREFIX"] = "/opt/other"
    line = line_for_all_hosts(cluster)
    assert_fails(cluster, line, 2, "unknown option" if launcher == "openmpi4" else "prterun-exec-failed")
    found = assert_stopped(cluster, line, "mpi.launcher-cannot-run", ["head"])
    assert "OPAL_PREFIX is set to /opt/other" in str(found["details"]) and "unset OPAL_PREFIX" in found["fix"]


def test_node_file_out_of_sight(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    node_file = "/var/spool/pbs/aux/1.head"
    cluster.env |= {"PBS_NODEFILE": node_file, "PBS_JOBID": "1.head", "PBS_ENVIRONMENT": "PBS_BATCH"}
    line = f"mpirun -n 2 {APP}"
    assert_fails(cluster, line, 2, f"unable to open host file: {node_file}")
    assert_refused(check(cluster, line), "PBS_NODEFILE", node_file, "No such file")


@pytest.fixture
def site(make_cluster, launcher):
    cluster = with_program(make_cluster(3, launcher))
    slurm.start_slurm(cluster)
    return cluster


def assert_runs_after_fix(cluster, found, line):
    _, command = found["fix"].split("before the launch line: ")
    fixed = f"{command}; {line}"
    ran, real = really_launch(cluster, shlex.join(["sh", "-c", fixed]), len(NODES), 40)
    assert ran, (fixed, real)


@pytest.mark.parametrize("launcher, words, runtime_option", [
    ("openmpi4", "daemon has unexpectedly failed", "--mca"), ("openmpi5", "srun returned non-zero", "--prtemca")])
def test_job_exports_nothing(site, words, runtime_option):
    if site.launcher.name == "openmpi4":
        for host in site.hosts:
            host.root("mkdir -p /opt/mpi/bin; mv /usr/bin/orted /opt/mpi/bin")
        site.env["PATH"] = f"/opt/mpi/bin:{launchers.USER_PATH}"
    slurm.allocate(site)
    site.env["SLURM_EXPORT_ENV"] = "NONE"
    line = f"mpirun -n 2 {APP}"
    assert_fails(site, line, 2, words)
    assert_runs_after_fix(site, assert_stopped(site, line, "mpi.daemon-missing", NODES), line)

    assert_runs(site, f"mpirun {runtime_option} plm_slurm_args --export=ALL -n 2 {APP}", 2)
    # This variable outranks the other. Version 5's daemon crashes if it gets the PATH alone.
    site.env["SRUN_EXPORT_ENV"] = "PATH" if site.launcher.name == "openmpi4" else "ALL"
    assert_runs(site, line, 2)


def give_proxy_a_library_of_its_own(cluster):
    """A copy of hwloc under another name. The original must stay, since Slurm needs it."""
    proxy = "/usr/bin/hydra_pmi_proxy"
    for host in cluster.hosts:
        host.write(proxy, host.path(proxy).read_bytes().replace(b"libhwloc.so.15", b"libowned.so.15"), 0o755)
        host.root(f"mkdir -p {LIBRARY_FOLDER}; cp /usr/lib/*/libhwloc.so.15 {LIBRARY_FOLDER}/libowned.so.15")
    cluster.env["LD_LIBRARY_PATH"] = LIBRARY_FOLDER


@pytest.mark.parametrize("launcher", ["mpich"])
def test_job_exports_nothing_to_a_daemon_that_is_named_by_its_path(site):
    slurm.allocate(site)
    site.env["SLURM_EXPORT_ENV"] = "NONE"
    line = f"mpirun -n 2 {APP}"
    assert_runs(site, line, 2)
    give_proxy_a_library_of_its_own(site)
    assert_hangs(site, line, 2, "error while loading shared libraries")
    assert_runs_after_fix(site, assert_stopped(site, line, "mpi.daemon-cannot-load", NODES), line)


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5"])
def test_job_of_two_parts(site):
    # mpirun counts the head's cores as its slots, and the job must need more than those.
    hardware.set_cpu(site.head, cores=2)
    slurm.allocate(site, 1, "-n1", ":", "-N1", "-n2")
    line = f"mpirun -n 3 {APP}"
    assert_fails(site, line, 3, "not enough slots")
    assert_stopped(site, line, "hostfile.allocation-ignored", ["head"])


@pytest.mark.parametrize("launcher, severity", [("openmpi4", "error"), ("mpich", "warning")])
def test_batch_job_of_two_parts(site, severity):
    site["node1"].write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    site.head.write(f"{HOME}/job.sh", "#!/bin/sh\n#SBATCH -N1 -n1 -w node1 -o out\n#SBATCH hetjob\n#SBATCH -N1 -n2\n"
                    f"mpirun -n 3 hostname >ran; clustercheck --report json=report -- mpirun -n 3 {APP}; touch done\n")
    assert site.type(["sbatch", "job.sh"]).wait().status == 0
    wait_until(site.head.path(f"{HOME}/done").exists, "the job", 90)
    assert site.head.read(f"{HOME}/ran").split() == ["node1"] * 3 * (severity == "warning")
    report = json.loads(site.head.read(f"{HOME}/report"))
    assert [(one["severity"], one["code"]) for one in report["findings"] if one["severity"] != "note"] == [
        (severity, "hostfile.allocation-ignored")]
    assert "first part" in report["findings"][0]["message"] and report["suggested"]["command"] is None


@pytest.mark.parametrize("launcher, assert_outcome, words", [
    ("openmpi4", assert_fails, "present in the allocation"), ("mpich", assert_hangs, "Only allocated 1 nodes")])
def test_hostfile_beyond_job(site, assert_outcome, words):
    slurm.allocate(site, 1, "--nodelist=node1")
    site.list_hosts(NODES)
    line = line_for_all_hosts(site)
    assert_outcome(site, line, 2, words)
    assert_stopped(site, line, "hostfile.outside-allocation", ["node2"])
