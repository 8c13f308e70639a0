"""Inside the jobs of a real Grid Engine, whose nodes have no sshd unless a test says so."""
import pytest

from cluster import HOME, grid_engine
from cluster.host import Result, wait_until
from cluster.live_jobs import LiveJob, install_stuck
from real_launches import APP, with_program
from support import assert_refused, finding, loud

# conda-forge's Open MPI 5 is built without Grid Engine.
MPIS = ["openmpi4", "mpich", "mpich5", "intel"]
FIFO = "/var/tmp/results.fifo"


@pytest.fixture
def launcher():
    return "openmpi4"


@pytest.fixture
def site(make_cluster, launcher, request):
    cluster = with_program(make_cluster(4, launcher))
    grid_engine.start_grid_engine(cluster, sshd=getattr(request, "param", False))
    # Grid Engine keeps the search paths back even under qsub -V.
    cluster.preamble = "".join(f"export {name}={value}\n" for name, value in cluster.env.items())
    yield cluster
    assert not grid_engine.has_killed_a_job(cluster)


def check_in_job(site, arguments, then="", **job):
    """Returns the result with its report, and all that the job has printed."""
    log = grid_engine.run_job(site, f"{site.preamble}clustercheck --report json=report --save run.json {arguments}\n"
                                    f"echo $? >status\n{then}", **job)
    return Result(int(site.head.read(f"{HOME}/status")), site.head.read(f"{HOME}/report"), ""), log


@pytest.mark.parametrize("launcher", MPIS)
def test_one_slot_on_each_node_serves_the_probe_the_trial_and_then_the_job(site):
    result, log = check_in_job(site, f"--exec -- mpirun -n 3 {APP}")
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], []), log
    assert (result.report["trial"]["result"], result.report["trial"]["ranks"]) == ("passed", 3)
    assert log.count("all 3 ranks exchanged data") == 1
    assert "trial.task-" not in site.head.read(f"{HOME}/run.json")
    assert site.check("--from", "run.json").report["trial"] == result.report["trial"]


@pytest.mark.parametrize("arguments", ["", "--trial", f"--ssh 'qrsh -inherit -V' -- mpirun -n 3 {APP}"])
def test_other_ways_to_ask(site, arguments):
    result, log = check_in_job(site, arguments)
    assert (result.status, loud(result), len(result.report["hosts"])) == (0, [], 3), log


@pytest.mark.parametrize("launcher", ["openmpi4", "mpich"])
def test_trial_that_fails_is_stopped_and_the_job_lives_on(site):
    site["node3"].path(APP).chmod(0o644)
    result, log = check_in_job(site, f"--timeout 4 -- mpirun -n 3 {APP}", then="mpirun -n 3 hostname")
    assert (result.status, [hosts for _, hosts in loud(result)]) == (1, [["node3"]]), log
    assert all(f"\n{node.name}\n" in log for node in site.nodes)


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_check_that_is_killed_leaves_the_job_its_slots(site, signal):
    script = (f"timeout -s {signal} {{}} clustercheck -- mpirun -n 3 {APP} >/dev/null 2>&1\n"
              "while pgrep qrsh; do sleep 0.2; done")
    log = grid_engine.run_job(site, "\n".join(script.format(seconds) for seconds in (0.3, 0.8, 1.5))
                              + f"\nsleep 2; mpirun -n 3 {APP}")
    assert "all 3 ranks exchanged data" in log


def test_deadline_that_passes_during_the_logins_leaves_the_job_its_slots(site):
    log = grid_engine.run_job(site, "\n".join(f"clustercheck --deadline {seconds} --exec -- mpirun -n 3 {APP}"
                                              for seconds in (0.2, 0.3, 0.4, 0.6, 0.9)))
    assert log.count("all 3 ranks exchanged data") == 5, log


@pytest.mark.parametrize("launcher, options", [("mpich", "-launcher fork -n 3"), ("openmpi4", "--mca plm isolated -n 1")])
def test_launcher_that_needs_no_task_is_not_stopped(site, options):
    _, log = check_in_job(site, f"--exec -- mpirun {options} {APP}", environment="loose")
    assert "ranks exchanged data" in log


@pytest.mark.parametrize("site", [False, True], indirect=True)
def test_environment_that_takes_no_tasks(site):
    result, log = check_in_job(site, f"-- mpirun -n 3 {APP}", then=f"mpirun -n 3 {APP}", environment="loose")
    assert "exchanged data" not in log
    assert (result.status, [code for code, _ in loud(result)]) == (1, ["probe.task-refused"])
    assert "control_slaves TRUE" in finding(result, "probe.task-refused")["fix"]


@pytest.mark.parametrize("site", [True], indirect=True)
def test_launcher_that_is_told_to_use_ssh(site):
    line = f"mpirun --mca plm_rsh_disable_qrsh 1 -n 3 {APP}"
    site.preamble += "ulimit -S -s 8192\n"  # as a login has
    result, log = check_in_job(site, f"--exec -- {line}", environment="loose")
    assert (result.status, loud(result), result.report["trial"]["result"]) == (0, [], "passed"), log
    assert "all 3 ranks exchanged data" in log


def test_trial_is_not_made_with_a_qrsh_that_cannot_be_diverted(site):
    result, log = check_in_job(site, f"-- mpirun --mca plm_rsh_agent /usr/bin/qrsh -n 3 {APP}")
    assert result.report["trial"]["result"] == "not_run" and "by its path" in result.report["unseen"][0], log


def stuck_job(site, environment):
    install_stuck(site)
    for node in site.nodes:
        node.root(["mkfifo", "-m", "666", FIFO])
    number = grid_engine.submit(site, f"{site.preamble}mpirun {site.program} open 2 {FIFO}", environment)
    return number, LiveJob(site).await_ranks(3 * grid_engine.ENVIRONMENTS[environment]["slots"])


@pytest.mark.spinning
@pytest.mark.parametrize("site, environment, launcher", [
    (False, "two", "openmpi4"), (False, "two", "mpich"), (True, "one", "openmpi4")], indirect=["site"])
def test_job_that_is_stuck(site, environment):
    number, job = stuck_job(site, environment)
    result = site.check("--hung", "--job", number)
    assert ([code for code, _ in loud(result)], result.report["unseen"]) == (["hung.fifo"], []), result
    assert (result.report["job"]["job"], result.report["job"]["slurm_job"]) == (number, None)
    assert site.check("--hung", "--job", number, "--save", "job.log").status == 2
    site[loud(result)[0][1][0]].run(["cat", FIFO])
    assert job.finish() == sum(range(result.report["job"]["ranks"]))


@pytest.mark.spinning
def test_job_that_cannot_be_entered(site):
    assert_refused(site.run("--hung", "--job", "77"), "Grid Engine knows no job 77")
    number, _ = stuck_job(site, "one")
    assert_refused(site.run("--hung", "--job", number), "no slot to spare", "two slots")
    waiting = grid_engine.submit(site, "true", "two", slots=100)
    wait_until(lambda: "qw" in site.head.root("qstat -u '*'"), "the second job")
    assert_refused(site.run("--hung", "--job", waiting), "is not running", "qw")


@pytest.mark.spinning
@pytest.mark.parametrize("launcher", ["openmpi4", "intel"])
def test_job_that_is_large_enough_for_a_launch_tree(make_cluster, launcher):
    cluster = with_program(make_cluster(21, launcher))
    grid_engine.start_grid_engine(cluster)
    cluster.preamble = "".join(f"export {name}={value}\n" for name, value in cluster.env.items())
    result, log = check_in_job(cluster, f"-- mpirun -n 20 {APP}")
    assert (result.status, result.report["trial"]["result"]) == (0, "passed"), log
    assert "from node to node" in result.report["unseen"][0] and not grid_engine.has_killed_a_job(cluster)
