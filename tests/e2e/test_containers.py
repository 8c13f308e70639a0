"""Programs in the images of real Apptainer, Charliecloud and bubblewrap, each held against the real launch."""
import shlex

import pytest

from cluster import HOME, images, launchers, slurm
from cluster.images import PROGRAM, folder_of, sif_of
from real_launches import assert_breaks, assert_runs, check
from support import finding, loud

pytestmark = pytest.mark.needs("apptainer", "openmpi5")
MOUNTS = "--dev-bind /dev /dev --ro-bind /sys /sys"


@pytest.fixture
def with_runtimes(make_cluster):
    def make(launcher="openmpi4", hosts=2, slots=None):
        cluster = make_cluster(hosts, launcher)
        images.install_apptainer(cluster)
        cluster.list_hosts(slots or cluster.slots, slots)
        return cluster
    return make


def line_of(cluster, container, program=PROGRAM):
    return f"mpirun {cluster.launcher.hostfile_option} hosts -n {sum(cluster.slots.values())} {container} {program}"


def apptainer(options="", mpi="openmpi4"):
    return f"apptainer exec {options} {sif_of(mpi)}"


def bubblewrap(options="--proc /proc --bind /tmp /tmp", mpi="openmpi4"):
    return f"bwrap --ro-bind {folder_of(mpi)} / {MOUNTS} {options}"


def assert_seen_to_run(cluster, line, ranks=2):
    result = assert_runs(cluster, line, ranks)
    assert result.report["unseen"] == [] and "no MPI library" not in result.out, result.report["unseen"]


@pytest.mark.parametrize("container", [
    apptainer(), apptainer("--pid"), apptainer("--writable-tmpfs"), apptainer("--contain"),
    f"env A=b nice singularity -s exec --env B=c -B /var/tmp:/mnt {folder_of('openmpi4')} env C=d",
    f"ch-run {folder_of('openmpi4')} --", bubblewrap(), bubblewrap("--proc /proc --tmpfs /tmp"), bubblewrap("--bind /tmp /tmp"),
], ids=["plain", "pid", "writable-tmpfs", "contain", "folder", "ch-run", "bwrap", "own-tmp", "no-proc"])
def test_healthy_container(with_runtimes, container):
    cluster = with_runtimes()
    assert_seen_to_run(cluster, line_of(cluster, container))


def test_fakeroot_under_mpich(with_runtimes):
    cluster = with_runtimes("mpich")
    assert_runs(cluster, line_of(cluster, apptainer("--fakeroot", "mpich")), 2)


def test_image_without_a_shell(with_runtimes):
    cluster = with_runtimes()
    for host in cluster.hosts:
        host.root(f"rm {folder_of('openmpi4')}/usr/bin/sh")
    assert_seen_to_run(cluster, line_of(cluster, f"apptainer exec {folder_of('openmpi4')}"))


def test_running_instance_is_joined_and_left_running(with_runtimes):
    cluster = with_runtimes()
    for host in cluster.hosts:
        assert host.run(f"apptainer instance start {sif_of('openmpi4')} solver").status == 0
    before = [host.processes() for host in cluster.hosts]
    assert_seen_to_run(cluster, line_of(cluster, "apptainer exec instance://solver"))
    assert [host.processes() for host in cluster.hosts] == before


# Two hosts with two ranks each, and none on the head.
@pytest.mark.parametrize("launcher, mpi, code, cure", [
    ("openmpi4", "openmpi4", None, None), ("openmpi4", "openmpi5", "mpi.wrong-family", None),
    ("openmpi4", "mpich", "mpi.wrong-family", None), ("openmpi5", "openmpi4", "mpi.wrong-family", None),
    ("openmpi5", "openmpi5", None, None), ("openmpi5", "mpich", "mpi.wrong-family", None),
    ("mpich", "openmpi4", "mpi.wrong-family", None), ("mpich", "openmpi5", "mpi.wrong-family", None),
    ("mpich", "mpich", "trial.container-isolates", "exec --sharens")])
def test_launcher_and_the_images_mpi(with_runtimes, launcher, mpi, code, cure):
    cluster = with_runtimes(launcher, 3, {"node1": 2, "node2": 2})
    cluster.env["OMPI_MCA_mpi_yield_when_idle"] = "1"
    line = line_of(cluster, apptainer(mpi=mpi))
    if code is None:
        assert_seen_to_run(cluster, line, 4)
    else:
        message = finding(assert_breaks(cluster, line, 4, code, cure), code)["message"]
        assert cure or f"{PROGRAM} in {sif_of(mpi)}" in message


def test_srun_and_the_images_mpi(with_runtimes):
    cluster = with_runtimes(hosts=3)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    for mpi in ("openmpi4", "openmpi5"):
        assert_seen_to_run(cluster, f"srun --mpi=pmix {apptainer(mpi=mpi)} {PROGRAM}")
    assert_breaks(cluster, f"srun --mpi=pmix {apptainer(mpi='mpich')} {PROGRAM}", 2, "mpi.wrong-pmi", "--mpi=pmi2")


@pytest.mark.parametrize("launcher, container, option, cure", [
    ("openmpi4", apptainer("--cleanenv"), "--cleanenv", f"exec {sif_of('openmpi4')}"),
    ("openmpi4", apptainer("-CB/var/tmp"), "--containall", "exec --bind /var/tmp --contain /"),
    ("mpich", apptainer("--compat", "mpich"), "--compat", "exec --contain --no-eval"),
    ("openmpi5", apptainer("--contain", "openmpi5"), "--contain", "exec --contain --bind /tmp"),
    ("openmpi5", apptainer("--containall", "openmpi5"), "--containall", "exec --contain --bind /tmp"),
    ("openmpi4", apptainer("--fakeroot"), "--fakeroot", "exec /"),
    ("openmpi4", bubblewrap("--proc /proc --unshare-all"), "--unshare-all", "--share-net"),
    ("openmpi4", f"ch-run --unset-env=* {folder_of('openmpi4')} --", "--unset-env", "ch-run /"),
], ids=["cleanenv", "containall", "compat", "contain", "containall-and-tmp", "fakeroot", "unshare-all", "unset-env"])
def test_option_that_cuts_the_ranks_off(with_runtimes, launcher, container, option, cure):
    cluster = with_runtimes(launcher)
    result = assert_breaks(cluster, line_of(cluster, container), 2, "trial.container-isolates", cure)
    assert finding(result, "trial.container-isolates")["message"].startswith(f"{option} ") and result.report["suggested"]["tried"]


@pytest.mark.parametrize("container, cure", [(f"ch-run {folder_of('mpich')} --", "--join-ct=2"),
                                             (bubblewrap(mpi="mpich"), "--setenv UCX_TLS")], ids=["ch-run", "bwrap"])
def test_neighbours_in_namespaces_of_their_own(with_runtimes, container, cure):
    cluster = with_runtimes("mpich", slots={"head": 2, "node1": 2})
    assert_breaks(cluster, line_of(cluster, container), 4, "trial.container-isolates", cure)


def test_runtimes_options_are_not_blamed_for_another_fault(with_runtimes):
    cluster = with_runtimes(slots={"head": 1, "node1": 2})
    line = line_of(cluster, f"--mca pml none {apptainer('--contain')}")
    assert_breaks(cluster, line, 3, "trial.failed", "-n 3 apptainer exec --contain /")


def test_faults_of_the_image(with_runtimes):
    cluster = with_runtimes(hosts=3)
    line = line_of(cluster, "apptainer exec /var/tmp/app.sif")
    for host in (cluster.head, cluster["node1"]):
        host.root(["cp", sif_of("openmpi4"), "/var/tmp/app.sif"])
    assert loud(assert_breaks(cluster, line, 3, "mpi.image-missing")) == [("mpi.image-missing", ["node2"])]
    assert loud(check(cluster, line, "--skip", "trial")) == [("mpi.image-missing", ["node2"])]
    assert loud(check(cluster, line.replace(" exec ", " run "))) == [("mpi.image-missing", ["node2"])]
    cluster["node2"].root(["cp", sif_of("mpich"), "/var/tmp/app.sif"])
    assert loud(assert_breaks(cluster, line, 3, "mpi.image-differs")) == [("mpi.image-differs", ["node2"])]


def test_program_that_the_image_cannot_run(with_runtimes):
    cluster = with_runtimes()
    launchers.install_program(cluster)
    result = assert_breaks(cluster, line_of(cluster, apptainer(), cluster.program), 2, "mpi.program-missing")
    assert f"does not exist in {sif_of('openmpi4')}" in finding(result, "mpi.program-missing")["message"]
    cluster["node1"].root(f"rm {folder_of('openmpi4')}/usr/lib/*/libhwloc.so.15")
    result = assert_breaks(cluster, line_of(cluster, f"ch-run {folder_of('openmpi4')} --"), 2, "mpi.library-missing")
    assert loud(result) == [("mpi.library-missing", ["node1"])] and "libhwloc.so.15" in result.out


def test_runtime_that_cannot_start(with_runtimes):
    cluster = with_runtimes(hosts=3)
    for host in (cluster.head, cluster["node2"]):
        host.root("mkdir /data")
    result = assert_breaks(cluster, line_of(cluster, apptainer("-B /data:/mnt")), 3, "trial.container-fails")
    assert loud(result) == [("trial.container-fails", ["node1"])] and "/data" in str(result.report["findings"])
    cluster["node2"].path("/usr/local/bin/apptainer").unlink()
    result = assert_breaks(cluster, line_of(cluster, apptainer()), 3, "mpi.program-missing")
    assert loud(result) == [("mpi.program-missing", ["node2"])]


def test_container_that_hides_the_stand_in_is_unseen(with_runtimes):
    cluster = with_runtimes()
    result = assert_runs(cluster, line_of(cluster, bubblewrap("--tmpfs /tmp")), 2)
    assert len(result.report["unseen"]) == 1 and "stand-in cannot be run behind bwrap" in result.report["unseen"][0]


def test_shell_in_a_container_is_unseen(with_runtimes):
    cluster = with_runtimes()
    result = assert_runs(cluster, line_of(cluster, apptainer(), f"sh -c 'cd /; {PROGRAM}'"), 2)
    assert len(result.report["unseen"]) == 1 and result.report["unseen"][0].startswith("Only sh")


def test_input_that_the_container_cannot_see(with_runtimes):
    cluster = with_runtimes()
    for host in cluster.hosts:
        host.write("/data/mesh", "")
    assert loud(check(cluster, line_of(cluster, apptainer(), f"{PROGRAM} /data/mesh"))) == [("paths.input-missing", ["head"])]
    bound = line_of(cluster, apptainer("-B /data:/mnt"), f"{PROGRAM} -in /mnt/mesh")
    assert loud(check(cluster, bound)) == []
    cluster["node1"].root("rm /data/mesh")
    assert loud(check(cluster, bound)) == [("paths.input-missing", ["node1"])]


def test_mpi_io_is_not_judged_by_the_containers_own_folder(with_runtimes):
    cluster = with_runtimes()
    cluster.head.write(f"{HOME}/io", launchers.program_with_calls("openmpi4", "SHARED_FILE"), 0o755)
    result = check(cluster, line_of(cluster, apptainer(f"--contain -B {HOME}:/mnt"), "/mnt/io"))
    assert (result.report["trial"]["result"], loud(result)) == ("passed", [])


def test_python_in_a_container(with_runtimes):
    cluster = with_runtimes()
    cluster.head.write(f"{HOME}/train.py", "import solver\nfrom mpi4py import MPI\n")
    line = line_of(cluster, "bwrap --dev-bind / / --setenv PYTHONPATH /var/tmp", "python3 train.py")
    cluster.head.write("/var/tmp/solver.py", "")
    assert loud(check(cluster, line)) == [("mpi.module-missing", ["node1"])]


def test_secret_of_a_container_is_not_saved(with_runtimes):
    cluster = with_runtimes()
    line = line_of(cluster, apptainer("--env TOKEN=first-secret --cleanenv --env=KEY=second-secret --env CASE=third-secret"))
    live = cluster.check("--save", "run.json", "--", *shlex.split(line))
    assert "TOKEN=HIDDEN --env=KEY=HIDDEN --env CASE=third-secret" in live.report["suggested"]["command"]
    assert "-secret" not in cluster.head.read(f"{HOME}/run.json")
    for options in ([], ["--redact"]):
        assert loud(cluster.check("--from", "run.json", *options))[0][0] == "trial.container-isolates"
