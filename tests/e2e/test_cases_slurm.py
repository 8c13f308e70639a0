"""Launch lines of srun, each held against real Slurm. One cluster serves them all."""
import pytest

from cluster import HOME, Cluster, launchers, slurm
from real_launches import APP, assert_breaks, assert_runs, check, really_launch
from scenarios.launch_faults import link_with_solver
from support import finding, loud

SRUN = "srun --mpi=pmix"


@pytest.fixture(scope="module")
def site():
    with Cluster(4) as cluster:
        slurm.start_slurm(cluster, cpus={"node3": 3}, gpus=True)
        yield cluster


@pytest.fixture
def allocate(site):
    def make(options, launcher="openmpi4"):
        site.launcher = launchers.LAUNCHERS[launcher]
        site.launcher.select(site)
        site.env = dict(site.launcher.env)
        launchers.install_program(site)
        nodes, *others = options.split()
        slurm.allocate(site, int(nodes.removeprefix("-N")), *others, "--job-name=case")
        return site
    yield make
    slurm.release(site)


@pytest.mark.parametrize("launcher, option", [("openmpi4", ""), ("openmpi5", ""), ("mpich", ""), ("mpich", "--mpi=pmix")])
def test_interface_that_the_library_does_not_speak(allocate, launcher, option):
    job = allocate("-N3", launcher)
    result = assert_breaks(job, f"srun {option} {APP}", 3, "mpi.wrong-pmi", f"--mpi={job.launcher.pmi}")
    assert f"--mpi={job.launcher.pmi}" in finding(result, "mpi.wrong-pmi")["fix"]


def test_job_with_a_total_of_gpus(allocate):
    assert_runs(allocate("-N3 --gpus=6"), f"{SRUN} {APP}", 3)


@pytest.mark.parametrize("options, step, ranks, words, cure", [
    ("-N3 -n6", "-n6 -c2", 6, "srun: error: Unable to create step", f"-n6 {APP}"),
    ("-N3", "-N4", 4, "srun: error: Only allocated 3 nodes", None)])
def test_step_larger_than_the_job(allocate, options, step, ranks, words, cure):
    result = assert_breaks(allocate(options), f"{SRUN} {step} {APP}", ranks, "trial.failed", cure)
    assert words in str(finding(result, "trial.failed"))


def test_library_path_and_export(allocate):
    job = allocate("-N3")
    link_with_solver(job, "/opt/solver", job.hosts)
    assert_runs(job, f"{SRUN} --export=ALL,LD_LIBRARY_PATH=/opt/solver {APP}", 3)
    job.env["LD_LIBRARY_PATH"] = "/opt/solver"
    assert_breaks(job, f"{SRUN} --export=NONE {APP}", 3, "mpi.library-missing", "--export=ALL")
    job.env["SLURM_EXPORT_ENV"] = "NONE"
    assert_breaks(job, f"{SRUN} {APP}", 3, "mpi.library-missing", "--export=ALL")


def test_task_count_of_the_job_outranks_tasks_per_node(allocate):
    assert_runs(allocate("-N3 -n3 -c2"), f"{SRUN} --ntasks-per-node=2 -c1 {APP}", 3)


def test_files_of_programs_and_of_nodes(allocate):
    job = allocate("-N3")
    job.head.write(f"{HOME}/programs", f"0 {APP}\n1-2 env X=1 {APP}\n")
    job.head.write(f"{HOME}/nodes", "node1\nnode2\nnode3\n")
    assert_runs(job, f"{SRUN} --multi-prog programs", 3)
    assert_runs(job, f"{SRUN} -w ./nodes {APP}", 3)


def test_heterogeneous_job(allocate):
    job = allocate("-N1 -n1 : -N2 -n4")
    line = f"{SRUN} -n1 {APP} : -n4 {APP}"
    assert assert_runs(job, line, 5).report["trial"]["hosts"] == 3


def test_options_in_variables(allocate):
    job = allocate("-N3", "mpich")
    job.env |= {"SLURM_MPI_TYPE": "pmi2", "SLURM_NTASKS": "4", "SLURM_OVERCOMMIT": "1"}
    assert_runs(job, f"srun {APP}", 4)


def test_nodes_with_unequal_cpu_counts(allocate):
    job = allocate("-N3 --exclusive")
    assert job.env["SLURM_JOB_CPUS_PER_NODE"] == "2(x2),3"
    assert_runs(job, f"{SRUN} -n7 {APP}", 7, warnings=["mpi.more-ranks-than-cores"])
    assert_breaks(job, f"{SRUN} -n8 {APP}", 8, "mpi.more-ranks-than-slots", "--overcommit")


def test_refused_step_shows_the_error_of_srun(allocate):
    job = allocate("-N3")
    job.env |= {"SLURM_THREADS_PER_CORE": "4", "SLURM_DEBUG": "1"}  # the second puts notices before the error
    ran, real = really_launch(job, f"{SRUN} {APP}", 3, 20)
    error = next(line for line in real.err.splitlines() if line.startswith("srun: error:"))
    result = assert_breaks(job, f"{SRUN} {APP}", 3, "trial.failed", "env -u SLURM_THREADS_PER_CORE")
    assert not ran and error.split(": ")[-1] in str(finding(result, "trial.failed")["details"])


def test_program_inside_a_container_image_is_not_looked_for(allocate):
    # This srun lacks the plug-in that takes the option, so only the rules can be tried.
    result = check(allocate("-N3"), "srun --container-image=image /workspace/app")
    assert (loud(result), result.report["trial"]["result"]) == ([], "not_run")
