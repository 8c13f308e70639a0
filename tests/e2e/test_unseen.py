"""A report says "No problems" only of what was seen."""
import pytest

from cluster import HOME, slurm
from real_launches import APP, HANG_SECONDS, assert_breaks, assert_runs, check, really_launch, with_program
from support import assert_refused, finding, loud


@pytest.fixture
def pair(make_cluster, launcher):
    return with_program(make_cluster(2, launcher))


def only(launcher):
    return pytest.mark.parametrize("launcher", [launcher])


def line_with(cluster, options, program=APP):
    return f"mpirun {options} {cluster.launcher.hostfile_option} hosts -n 2 {program}"


@only("openmpi4")
def test_hidden_program_is_said_first_and_leaves_the_status(pair):
    for host in pair.hosts:
        for name in ("apptainer", "Rscript", "perf", "gmx"):
            host.write(f"/usr/local/bin/{name}", host.path("/usr/bin/false").read_bytes(), 0o755)
    pair.head.write(f"{HOME}/bind.sh", '#!/bin/sh\nexec "$@"\n', 0o755)
    for program, word in [("./bind.sh ./gone", "./bind.sh"), ("apptainer exec nope.sif app", "apptainer"),
                          ("Rscript bind.sh", "Rscript"), ("perf stat ./gone", "perf"), ("gmx mdrun", "gmx"),
                          (f"time -o log {APP}", "time")]:
        result = pair.run("--report", "json=report", "--report", "nagios=nagios", "--", *line_with(pair, "", program).split())
        summary = result.out.split("\n\n")[-1].splitlines()[0]
        assert result.status == 0 and summary.startswith("Unseen: ") and word in summary, result
        assert "No problems" not in result.out + pair.head.read(f"{HOME}/nagios")
        assert summary.removeprefix("Unseen: ") in pair.head.read(f"{HOME}/report")
    for options in (["--only", "trial"], ["--skip", "trial"], ["--only", "tcp"], ["--lint"]):
        assert check(pair, line_with(pair, "", "./bind.sh ./gone"), *options).report["unseen"], options


@pytest.mark.parametrize("launcher, options", [
    ("openmpi4", "--tag-output --report-bindings --timeout 100 --output-filename new/out --mca coll_tuned_priority 40 "
                 "-x OMP_NUM_THREADS=1 -x PYTHONUNBUFFERED=1"),
    ("openmpi5", "--display map --output tag --output-directory out"), ("mpich", "-prepend-rank -errfile-pattern err%r"),
    ("intel", "-print-rank-map -genv I_MPI_DEBUG 2 -genv I_MPI_PIN_CELL core")])
def test_healthy_launch_has_nothing_unseen(pair, options):
    pair.env |= {"UCX_DIR": "/usr", "MPICH_CC": "gcc", "OMPI_DIR": "/opt/none", "SLURM_ROOT": "/opt/none",
                 "BASH_ENV": "/dev/null"}
    for program in (APP, "hostname", f"taskset -c 0 {APP}"):
        result = pair.run("--", "nice", *line_with(pair, options, program).split())
        assert result.status == 0 and result.out.startswith("No problems on 2 hosts") and "Unseen" not in result.out, result
    assert pair.check("hosts").report["unseen"] == []


@pytest.mark.parametrize("launcher, options, owner", [
    ("mpich", "--mca btl ^openib", "Open MPI"), ("intel", "-x PATH", "Open MPI"), ("openmpi4", "--display map", "Open MPI 5"),
    ("openmpi5", "-genv A b", "MPICH and Intel MPI"), ("mpich", "-print-rank-map", "Intel MPI")])
def test_option_of_another_launcher(pair, options, owner):
    line = line_with(pair, options)
    assert not really_launch(pair, line, 2, HANG_SECONDS)[0]
    for more in ([], ["--skip", "trial"], ["--lint"]):
        result = check(pair, line, *more)
        errors = [one for one in result.report["findings"] if one["severity"] == "error"]
        assert result.status == 1 and len(errors) == 1 and f"{options.split()[0]} is an option of {owner}" in str(errors)
    assert errors[0]["code"] == "mpi.foreign-option"


@only("openmpi4")
def test_doubt_makes_the_run_incomplete(pair):
    misspelt = f"mpirun --hostfile hosts --oversubscibe {APP} in.dat"
    for line in (misspelt, line_with(pair, "--new=out.txt"), line_with(pair, "-qs")):
        result = check(pair, line, "--save", "run.json")
        assert (result.status, result.report["verdict"], loud(result)) == (1, "incomplete", []), line
        assert "unknown option" in pair.run("--from", "run.json", "-q").out


@pytest.mark.parametrize("launcher, options, hosts", [
    ("openmpi4", "--output-filename /etc/logs/out", ["head", "node1"]), ("openmpi4", "--report-pid /nodir/pid", ["head"]),
    ("openmpi5", "--output tag,file=/etc/logs/out", ["head", "node1"]), ("mpich", "-outfile-pattern /nodir/x", ["head"]),
    ("intel", "-outfile-pattern new/x%r", ["head"])])
def test_output_that_cannot_be_written(pair, options, hosts):
    assert not really_launch(pair, line_with(pair, options), 2, 2)[0]
    assert loud(check(pair, line_with(pair, options))) == [("paths.output-unwritable", hosts)]


@pytest.fixture
def job(make_cluster):
    cluster = with_program(make_cluster(3))
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    return cluster


def test_what_a_trial_under_srun_leaves_out(job):
    unwritable = f"srun --mpi=pmix -o /nodir/%j.out {APP}"
    assert loud(check(job, unwritable)) == [("paths.output-unwritable", ["head"])]
    assert loud(check(job, f"srun --mpi=pmix -e/nodir/%t.err {APP}")) == [("paths.output-unwritable", ["node1", "node2"])]
    assert "new was not checked" in check(job, f"srun --mpi=pmix -o new/%t.out {APP}").report["unseen"][0]
    assert "-i was not tried" in check(job, f"srun --mpi=pmix -i nofile {APP}").report["unseen"][0]
    assert "is an option of Open MPI" in check(job, f"srun --mca btl tcp {APP}").out
    # Last, since Slurm keeps the CPUs of a step whose srun has failed in this way.
    assert "Could not open stdout file" in job.type(unwritable.split()).wait().err


def test_healthy_srun_lines(job):
    for options in ("-n1", "-N1 -n1", "-r1 -n1", "-n1 -x node1"):
        assert assert_runs(job, f"srun --mpi=pmix {options} {APP}", 1).report["unseen"] == []
    job.head.write(f"{HOME}/bind.sh", '#!/bin/sh\nexec "$@"\n', 0o755)
    job.head.write(f"{HOME}/programs", f"0 {APP}\n1 ./bind.sh {APP}\n")
    assert len(assert_runs(job, "srun --mpi=pmix --multi-prog programs", 2).report["unseen"]) == 1


@only("openmpi4")
def test_wrapper_that_fails(pair):
    result = assert_breaks(pair, f"taskset -c 99 {line_with(pair, '')}", 2, "mpi.wrapper-fails")
    assert "affinity" in str(finding(result, "mpi.wrapper-fails"))
    result = assert_breaks(pair, line_with(pair, "", f"numactl --membind=9 {APP}"), 2, "trial.failed")
    assert "numactl fails" in str(finding(result, "trial.failed"))
    assert "numactl" in check(pair, line_with(pair, "", f"numactl -l {APP}"), "--skip", "trial").report["unseen"][0]
    assert "taskset" in check(pair, f"taskset -p 1 {line_with(pair, '')}").report["unseen"][0]


@pytest.mark.parametrize("launcher", ["openmpi4", "openmpi5"])
def test_launcher_that_cannot_run(pair):
    pair.env["OPAL_PREFIX"] = "/tmp"
    said = pair.type(["mpirun", "--version"]).wait()
    for result in (check(pair, line_with(pair, "")), pair.check(), pair.check("hosts", "--mpi", pair.launcher.kind)):
        assert (result.status, loud(result)) == (1, [("mpi.launcher-cannot-run", ["head"])])
        details = str(finding(result, "mpi.launcher-cannot-run")["details"])
        assert "OPAL_PREFIX is set to /tmp" in details and (said.out + said.err).split()[1] in details


def test_launcher_that_is_not_known(make_cluster):
    cluster = make_cluster(2)
    cluster.head.write("/usr/local/bin/mpirun", "#!/bin/sh\necho 'Vendor MPI 9'\n", 0o755)
    cluster.head.root("rm /usr/bin/mpiexec")
    by_list, by_line = cluster.check(), check(cluster, "mpirun -np 2 --hostfile hosts hostname")
    assert (by_list.status, by_line.report["verdict"]) == (0, "incomplete")
    assert all("mpirun is not a launcher that clustercheck knows" in one.report["unseen"][0] for one in (by_list, by_line))


@only("mpich")
def test_blank_in_a_host_list(pair):
    for hosts in ("head:1, node1:1", "head:1 ,node1:1", "head:1 , node1:1"):
        assert_refused(check(pair, f"mpirun -hosts {hosts} -n 2 {APP}"), f"write: mpirun -hosts head:1,node1:1 -n 2 {APP}")
