"""--exec --watch leaves healthy jobs alone, however suspicious they look."""
import pytest

from scenarios.small_jobs import SmallJob, started
from scenarios.suspicious_jobs import SUSPICIOUS_JOBS

pytestmark = pytest.mark.spinning
WATCH = "clustercheck --exec --watch 2 --stacks --end-stuck --"
COMPLAINTS = ("warning[", "error[", "clustercheck:")
TWO_STEPS = """srun -n 2 sh -c 'touch begun; sleep 20; echo 21 >input.txt' &
until [ -e begun ]; do sleep 0.1; done
{launch}"""
JOBS = [pytest.param(job, id=name, marks=[pytest.mark.needs(package) for package in job.needs])
        for name, job in SUSPICIOUS_JOBS.items()]


@pytest.mark.parametrize("job", JOBS)
def test_suspicious_job_ends_by_itself(job):
    with started(job, WATCH) as running:
        result = running.wait()
    assert result.status == 0, result
    assert job.expected in result.out.splitlines(), result
    assert [line for line in result.err.splitlines() if line.startswith(COMPLAINTS)] == [], result.err


def test_step_that_waits_its_turn():
    """Without a trial, which would itself report the wait before the launch."""
    job = SmallJob(source="sum_input.c", launcher="srun", scheduler="salloc", slots={"node1": 1, "node2": 1}, line=TWO_STEPS)
    with started(job, WATCH.replace("--exec", "--skip trial --exec")) as running:
        result = running.wait()
    assert (result.status, result.out) == (0, "the sum is 42\n") and "hung." not in result.err, result
