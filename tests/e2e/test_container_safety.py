"""A trial in a container runs nothing of the user's, changes no image, and leaves no process or mount."""
import shlex
import signal

import pytest

from cluster import HOME, images, launchers
from cluster.host import wait_until
from cluster.images import PROGRAM, folder_of, sif_of
from real_launches import check

pytestmark = pytest.mark.needs("apptainer")
MARK = f"echo ran >> {HOME}/ran"
FOLDER = folder_of("openmpi4")


@pytest.fixture
def pair(make_cluster, launcher):
    cluster = make_cluster(2, launcher)
    images.install_apptainer(cluster)
    return cluster


def traces(cluster):
    files = f"find /tmp /var/tmp /dev/shm {HOME} -not -path '*/.clustercheck-mpi*'"
    return [(host.root(files), host.root("cat /proc/mounts")) for host in cluster.hosts]


@pytest.mark.parametrize("launcher", ["openmpi4"])
def test_unsafe_forms_stay_unseen(pair):
    script = f"#!/bin/sh\n{MARK}\n"
    for host in pair.hosts:
        for path in (PROGRAM, "/.singularity.d/runscript"):
            host.write(FOLDER + path, script, 0o755)
    for name in ("mark", "bin/apptainer"):
        pair.head.write(f"{HOME}/{name}", script, 0o755)
    pair.head.write(f"{HOME}/variables", f"A=b\n{MARK}\n")
    pair.head.write(f"{HOME}/bwrap", launchers.marking_program(), 0o755)
    before = traces(pair)
    for command, advice in [
            (f"apptainer run {FOLDER} {PROGRAM}", "write apptainer exec IMAGE PROGRAM"),
            (f"{sif_of('openmpi4')} {PROGRAM}", "write apptainer exec IMAGE PROGRAM"),
            (f"apptainer exec docker://debian {PROGRAM}", "apptainer pull"),
            (f"apptainer exec --overlay changes {FOLDER} {PROGRAM}", "add :ro"),
            (f"apptainer exec --writable {FOLDER} {PROGRAM}", "leave that option out"),
            (f"apptainer exec --fusemount 'host:./mark /mnt' {FOLDER} {PROGRAM}", f"--program {PROGRAM}"),
            (f"apptainer exec --new ./mark {FOLDER} {PROGRAM}", "--new is not known"),
            (f"apptainer exec --env 'A=$({MARK})' {FOLDER} {PROGRAM}", f"--program {PROGRAM}"),
            (f"apptainer exec --env-file variables {FOLDER} {PROGRAM}", "variables has more than"),
            (f"apptainer exec -B mark:/.singularity.d/env/99.sh {FOLDER} {PROGRAM}", "run as a script"),
            (f"-x 'APPTAINERENV_LD_PRELOAD=./lib.so' apptainer exec {FOLDER} {PROGRAM}", "LD_PRELOAD"),
            (f"env APPTAINER_WRITABLE=1 apptainer exec {FOLDER} {PROGRAM}", "APPTAINER_WRITABLE"),
            (f"bin/apptainer exec {FOLDER} {PROGRAM}", "not the runtime's own"),
            (f"./bwrap --dev-bind / / {PROGRAM}", "not the runtime's own"),
            (f"ch-run -w {FOLDER} -- {PROGRAM}", "leave that option out"),
            (f"bwrap --dev-bind / / --tmpfs {HOME}/new ./mark", f"would make {HOME}/new")]:
        result = check(pair, f"mpirun --hostfile hosts {command}", "--only", "mpi,trial")
        assert not pair.head.path(f"{HOME}/ran").exists(), command
        unseen = result.report["unseen"]
        assert result.status == 0 and len(unseen) == 1 and advice in unseen[0], (command, unseen, result.report["findings"])
    assert check(pair, f"mpirun --hostfile hosts apptainer exec {FOLDER} {PROGRAM}").report["unseen"]
    assert traces(pair) == before
    pair.type(["mpirun", "-n", "1", "apptainer", "run", FOLDER]).wait(20)
    assert pair.head.path(f"{HOME}/ran").exists(), "the real launch runs it"


def is_inside(cluster):
    return all(any("/helper " in words for words in host.processes().values()) for host in cluster.hosts)


@pytest.mark.parametrize("launcher, options", [("openmpi4", ""), ("mpich", "--sharens"), ("openmpi4", "--cleanenv")])
def test_nothing_is_left_however_the_run_ends(pair, launcher, options):
    pair.list_hosts(pair.slots, {"node1": 2})
    line = shlex.split(f"mpirun {pair.launcher.hostfile_option} hosts -n 3 apptainer exec {options} {sif_of(launcher)} {PROGRAM}")
    before = traces(pair)

    def assert_nothing_is_left():
        pair.await_no_leftovers()
        assert traces(pair) == before

    assert pair.run("--only", "trial", "--", *line).status == (options == "--cleanenv")
    assert_nothing_is_left()
    # The ranks cannot connect, so the trial stays under way.
    pair["node1"].firewall("tcp dport 22 accept", "meta l4proto tcp drop")
    for ending in [] if options == "--cleanenv" else [signal.SIGINT, signal.SIGKILL, None]:
        run = pair.start("--only", "trial", "--timeout", "3" if ending is None else "60", "--", *line)
        if ending:
            wait_until(lambda: is_inside(pair), "the ranks to start")
            run.signal(ending)
        assert run.wait().status != 0
        assert_nothing_is_left()


@pytest.mark.parametrize("launcher", ["openmpi4"])
def test_no_mount_point_is_left(pair):
    pair.head.run("mkdir data")
    before = traces(pair)
    image = f"{sif_of('openmpi4')} {PROGRAM}"
    commands = [f"apptainer exec --bind data:{HOME}/new {image}", f"apptainer exec -B data:/mnt,data:/mnt/new {image}",
                f"apptainer exec --mount type=bind,src=data,dst=/tmp/new/deep {image}",
                f"env APPTAINER_BIND=data:{HOME}/new apptainer exec {image}",
                f"ch-run -b {HOME}:/mnt -b data:/mnt/new {FOLDER} -- {PROGRAM}"]
    for command in commands:
        result = check(pair, f"mpirun --hostfile hosts {command}", "--only", "mpi,trial")
        assert result.status == 0 and "among your files" in result.report["unseen"][0], (command, result.report)
        assert traces(pair) == before, command
    line = f"mpirun --hostfile hosts {commands[0]}"
    pair.type(line.split()).wait(60)
    assert pair.head.path(f"{HOME}/new").exists(), "the real launch makes it"
    for entered in (line, f"mpirun --hostfile hosts apptainer exec -B data:/data {image}"):
        report = check(pair, entered).report
        assert (report["trial"]["result"], report["unseen"]) == ("passed", [])
