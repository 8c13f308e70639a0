"""--program: the trial runs the wrappers, and the program is judged in the environment that they make."""
import shlex
import signal

import pytest

from cluster import HOME, images, launchers, slurm
from cluster.host import wait_until
from real_launches import APP, HANG_SECONDS, check, really_launch, with_program
from scenarios.launch_faults import link_with_solver
from support import assert_refused, finding, loud

LINE = "mpirun --hostfile hosts -n 2"


@pytest.fixture
def pair(make_cluster):
    return with_program(make_cluster(2))


def script(cluster, name, body, interpreter="/bin/sh"):
    cluster.head.write(f"{HOME}/{name}", f"#!{interpreter}\n{body}\n", 0o755)


def assert_seen_to_run(cluster, line, *options, program=APP, ranks=2):
    ran, real = really_launch(cluster, line, ranks, 40)
    assert ran, real
    result = check(cluster, line, "--program", program, *options)
    report = result.report
    assert (result.status, loud(result), report["unseen"]) == (0, [], []), (report["findings"], report["trial"])
    assert (report["trial"]["result"], report["trial"]["ranks"]) == ("passed", ranks)
    assert "no MPI library" not in result.out
    return result


def assert_seen_to_break(cluster, line, code, hosts, *options):
    assert not really_launch(cluster, line, 2, HANG_SECONDS)[0]
    result = check(cluster, line, "--program", APP, *options)
    assert (result.status, loud(result)) == (1, [(code, hosts)]), (result.report["findings"], result.report["trial"])
    return finding(result, code)


@pytest.mark.parametrize("launcher", launchers.LAUNCHERS)
def test_wrapper_runs_only_by_consent(make_cluster, launcher):
    cluster = with_program(make_cluster(2, launcher))
    script(cluster, "bind.sh", f'echo "$2" >> {HOME}/ran\nexec "$@"')
    line = f"mpirun {cluster.launcher.hostfile_option} hosts -n 2 ./bind.sh {APP} fast"
    assert f"add --program {APP} " in check(cluster, line).report["unseen"][0]
    assert not cluster.head.path(f"{HOME}/ran").exists()
    assert_seen_to_run(cluster, line)
    assert cluster.head.read(f"{HOME}/ran") == "fast\n" * 4


def test_wrapper_under_srun(make_cluster):
    cluster = with_program(make_cluster(3))
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    script(cluster, "bind.sh", 'exec "$@"')
    assert_seen_to_run(cluster, f"srun --mpi=pmix ./bind.sh {APP}")


def test_program_is_judged_in_the_wrappers_environment(pair):
    link_with_solver(pair, "/opt/solver/lib", pair.hosts)
    script(pair, "env.sh", 'LD_LIBRARY_PATH=/opt/solver/lib exec "$@"')
    assert_seen_to_run(pair, f"{LINE} ./env.sh {APP}")
    pair["node1"].root("rm -r /opt/solver/lib")
    assert_seen_to_break(pair, f"{LINE} ./env.sh {APP}", "mpi.library-missing", ["node1"])


def test_library_that_a_wrapper_preloads_is_unseen(pair):
    pair.head.write(f"{HOME}/libmark.so", launchers.marking_library(), 0o755)
    script(pair, "profile.sh", f'LD_PRELOAD={HOME}/libmark.so exec "$@"')
    report = check(pair, f"{LINE} ./profile.sh {APP}", "--program", APP).report
    assert report["trial"]["result"] == "passed" and "LD_PRELOAD" in report["unseen"][0]
    assert not pair.head.path(f"{HOME}/ran").exists()


def test_kinds_of_wrapper(pair):
    script(pair, "child.sh", '"$@"\nstatus=$?\necho done >> epilogue\nexit $status')
    script(pair, "child.py", "import subprocess, sys\nsys.exit(subprocess.call(sys.argv[1:]))", "/usr/bin/python3")
    script(pair, "real.sh", 'cd /; exec "$(readlink -f "$1")"')
    for wrappers in ("stdbuf -oL ./child.sh", "python3 child.py ./real.sh", "time -o /dev/null"):
        assert_seen_to_run(pair, f"{LINE} {wrappers} {APP}")
    assert pair.head.read(f"{HOME}/epilogue") == "done\n" * 4


def test_wrapper_that_moves_the_program_or_the_directory(pair):
    pair.head.root(["cp", APP, f"{HOME}/app"])
    script(pair, "resolve.sh", 'program=$(realpath "$1"); cd /var/tmp; exec "$program"')
    script(pair, "stage.sh", 'cp "$1" /var/tmp/solver; cd /var/tmp; exec ./solver')
    script(pair, "myrun", 'mkdir -p case; cp "$1" case/solver; cd case; exec mpirun --hostfile ../hosts ./solver')
    for wrapper in ("./resolve.sh", "./stage.sh"):
        assert_seen_to_run(pair, f"{LINE} {wrapper} ./app", program="./app")
    assert_seen_to_run(pair, "./myrun ./app", "hosts", program="./app")
    assert "not your program" in pair.head.read(f"{HOME}/case/solver")
    script(pair, "leave.sh", 'cd /var/tmp; exec "$@"')
    assert not really_launch(pair, f"{LINE} ./leave.sh ./app", 2, HANG_SECONDS)[0]
    assert loud(check(pair, f"{LINE} ./leave.sh ./app", "--program", "./app")) == [("mpi.program-missing", ["head", "node1"])]


def test_inputs_are_looked_for_behind_the_wrapper(pair):
    script(pair, "stage.sh", f'cp {HOME}/master in.dat; exec "$@"')
    pair.head.write(f"{HOME}/master", "")
    pair.head.write("/var/tmp/in.dat", "", 0o666)
    line = f"{LINE} -wdir /var/tmp {HOME}/stage.sh {APP} -in"
    assert loud(check(pair, f"{line} in.dat", "--program", APP)) == []
    assert loud(check(pair, f"{line} in.dta", "--program", APP)) == [("paths.input-missing", ["head"])]


def test_wrapper_that_clears_the_environment(pair):
    script(pair, "clean.sh", 'exec env -i PATH=$PATH "$@"')
    script(pair, "myrun", 'exec mpirun --hostfile hosts ./clean.sh "$@"')
    for line, options in ((f"{LINE} ./clean.sh {APP}", []), (f"./myrun {APP}", ["hosts"])):
        assert "clearing the environment" in assert_seen_to_break(pair, line, "trial.failed", ["head"], *options)["fix"]


def test_named_program_is_never_started(pair):
    script(pair, "bind.sh", 'exec "$@"')
    script(pair, "myrun", 'exec mpirun "$@"')
    pair.head.write(f"{HOME}/train.py", "from mpi4py import MPI\nopen('ran', 'w')\n")
    for line in (f"{LINE} ./bind.sh python3 -u train.py", "./myrun --hostfile hosts python3 train.py"):
        for word in ("train.py", "python3"):
            report = check(pair, line, "--program", word).report
            assert (report["trial"]["result"], report["unseen"]) == ("passed", [])
    assert_refused(check(pair, "./myrun -n 1 python3 train.py : -n 1 ./bind.sh touch ran", "--program", "train.py"), "names none")
    assert_refused(check(pair, f"{LINE} ./bind.sh {APP} {APP}", "--program", APP), "twice")
    assert_refused(check(pair, f"{LINE} ./bind.sh {APP}", "--program", "alltoall"), "--program alltoall")
    for runscript in ("./bind.sh apptainer -s run a.sif", "./a.sif"):
        assert_refused(check(pair, f"{LINE} {runscript} {APP}", "--program", APP), "write apptainer exec")
    assert "write apptainer exec" in check(pair, f"{LINE} ./bind.sh apptainer run a.sif {APP}").report["unseen"][0]
    assert not pair.head.path(f"{HOME}/ran").exists()


def test_wrapper_that_ends_without_starting_the_program(pair):
    script(pair, "gpu.sh", 'echo "starting $1"\n[ -e /var/tmp/gpu ] || { echo "no GPU here" >&2; exit 0; }\nexec "$@"')
    everywhere = assert_seen_to_break(pair, f"{LINE} ./gpu.sh {APP}", "trial.wrapper-ended", ["head"])
    assert "on all hosts" in everywhere["message"]
    pair.head.write("/var/tmp/gpu", "")
    ended = assert_seen_to_break(pair, f"{LINE} ./gpu.sh {APP}", "trial.wrapper-ended", ["node1"])
    assert "./gpu.sh" in ended["message"] and "no GPU here" in str(ended["details"])


def test_wrapper_that_takes_long_does_not_stop_the_job_and_is_not_left(pair):
    script(pair, "stage.sh", '[ "$(hostname)" = head ] || sleep 600\nexec "$@"')
    line = f"{LINE} ./stage.sh {APP}"
    result = check(pair, line, "--program", APP, "--timeout", "2", "--only", "trial")
    assert (result.report["verdict"], loud(result)) == ("incomplete", [("trial.failed", ["node1"])])
    pair.await_no_leftovers()
    run = pair.start("--program", APP, "--only", "trial", "--", *shlex.split(line))
    wait_until(lambda: "sleep 600 " in pair["node1"].processes().values(), "the wrapper to start")
    run.signal(signal.SIGKILL)
    run.wait()
    pair.await_no_leftovers()


def test_wrapper_that_makes_its_own_path_of_the_word_is_unseen(pair):
    script(pair, "find.sh", 'exec "/opt/app/$1"')
    result = check(pair, f"{LINE} ./find.sh alltoall", "--program", "alltoall")
    assert (result.status, loud(result)) == (0, []) and "cannot be run behind ./find.sh" in result.report["unseen"][0]


@pytest.mark.needs("apptainer")
def test_container_behind_a_wrapper(pair):
    images.install_apptainer(pair)
    script(pair, "inside.sh", f'exec apptainer exec --contain {images.sif_of("openmpi4")} "$@"')
    assert_seen_to_run(pair, f"{LINE} ./inside.sh {images.PROGRAM}", program=images.PROGRAM)
    script(pair, "bind.sh", 'exec "$@"')
    line = f"{LINE} ./bind.sh apptainer exec -e {images.sif_of('openmpi4')} {images.PROGRAM}"
    result = check(pair, line, "--program", images.PROGRAM)
    assert loud(result) == [("trial.container-isolates", ["head"])] and "exec /" in result.report["suggested"]["command"]


def test_sites_launcher_script(pair):
    script(pair, "myrun", '[ "$2" -le 2 ] || { echo "at most 2 ranks"; exit 1; }\nexec mpirun --hostfile hosts -n "$2" "$3"')
    assert f"--program {APP} " in str(check(pair, f"./myrun -n 2 {APP}").report["unseen"])
    assert_seen_to_run(pair, f"./myrun -n 2 {APP}", "hosts")
    assert_seen_to_run(pair, f"sh myrun --size 2 {APP}", "-w", "head,node1")
    unlisted = check(pair, f"./myrun -n 2 {APP}", "--program", APP)
    assert unlisted.report["verdict"] == "incomplete" and "name the hosts that ./myrun uses" in unlisted.out
    ended = assert_seen_to_break(pair, f"./myrun --size 3 {APP}", "trial.wrapper-ended", ["head"], "hosts")
    assert "at most 2 ranks" in str(ended)
    pair["node1"].root(["rm", APP])
    assert_seen_to_break(pair, f"./myrun -n 2 {APP}", "mpi.program-missing", ["node1"], "hosts")


@pytest.mark.needs("mpich5")
def test_script_that_brings_its_own_launcher(pair):
    launchers.install_program(pair, launchers.alltoall("mpich5"))
    script(pair, "myrun", f'exec {launchers.PACKAGES}/mpich5/bin/mpirun -hosts head,node1 "$@"')
    assert_seen_to_run(pair, f"./myrun -n 4 {APP}", "hosts", ranks=4)


def test_wrapper_before_the_launcher(pair):
    script(pair, "env.sh", 'export OMPI_MCA_btl=$1; shift; exec "$@"')
    assert_seen_to_run(pair, f"./env.sh tcp,self {LINE} {APP}")
    assert check(pair, f"./env.sh self {LINE} {APP}", "--program", APP).report["trial"]["result"] == "failed"


def test_line_with_an_unknown_option(pair):
    script(pair, "bind.sh", 'exec "$@"')
    for line in (f"{LINE} -qv {APP} in", f"{LINE} -qv ./bind.sh {APP} in"):
        assert f"--program {APP} " in str(check(pair, line).report["unseen"])
        assert_seen_to_run(pair, line)
    assert "--oversubscibe" in str(assert_seen_to_break(pair, f"{LINE} --oversubscibe {APP} in", "trial.failed", ["head"]))


def test_stand_in_that_cannot_load_behind_unknown_words_is_not_the_jobs_fault(pair):
    """The loader is imitated, since this build is static."""
    script(pair, "old.sh", 'echo "$1: error while loading shared libraries: libnettle.so.8: file too short" >&2; exit 127')
    result = check(pair, f"{LINE} -qv ./old.sh {APP}", "--program", APP)
    assert (loud(result), result.report["trial"]["summary"]) == ([], "the trial's stand-in could not run on every host")


def test_two_programs(pair):
    script(pair, "bind.sh", 'exec "$@"')
    pair.head.root(["cp", APP, f"{HOME}/other"])
    assert_seen_to_run(pair, f"mpirun --hostfile hosts -n 1 ./bind.sh {APP} : -n 1 ./bind.sh ./other", "--program", "./other")
