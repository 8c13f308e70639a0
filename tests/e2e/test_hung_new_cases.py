"""--hung --stacks on hangs whose causes were frozen before it first met them. docs/agreement.md has the first result."""
import re
import time

import pytest

from cluster.host import wait_until
from scenarios.hanging_jobs import HANGING_JOBS
from scenarios.small_jobs import started

pytestmark = pytest.mark.spinning


def ranks_named_first(message):
    named = re.match(r"ranks? ([\d,-]+)", message)
    spans = [[int(end) for end in span.split("-")] for span in named[1].split(",")] if named else []
    return {rank for span in spans for rank in range(span[0], span[-1] + 1)}


@pytest.mark.parametrize("name", HANGING_JOBS)
def test_new_hang(name):
    job = HANGING_JOBS[name]
    with started(job) as running:
        wait_until(lambda: running.errors.count(job.ready) >= job.ready_count, lambda: f"{job.ready} in {running.errors!r}", 60)
        time.sleep(5)
        result = running.cluster.check("--hung", "--stacks", *["--job", "1"] * bool(job.scheduler))
    blaming = [one for one in result.report["findings"] if one["severity"] != "note" and one["check"] in ("hung", "ssh")]
    assert blaming, str(result.report["job"])
    for one in blaming:
        assert set(one["hosts"]) <= job.culprit_hosts and ranks_named_first(one["message"]) <= job.culprit_ranks, one
