"""What really becomes of the batch scripts of scenarios/batch_scripts.py, when sbatch submits them."""
import re

import pytest

from scenarios.batch_scripts import HEALTHY, MISTAKES, NEEDS, place, submit

pytestmark = pytest.mark.needs(*NEEDS)


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_goes_wrong(batch_site, name):
    script = MISTAKES[name]
    job = submit(batch_site, place(batch_site, name, script), script)
    assert script.goes_wrong(job), job


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_the_scripts_only_one(batch_site, name):
    script = MISTAKES[name].cured
    job = submit(batch_site, place(batch_site, name, script), script)
    assert job.states == ["COMPLETED 0:0"] and job.runs == [(2, 1, 1) if name == "too_many_threads" else (4, 2, 1)], job


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_script_completes(batch_site, name):
    script = HEALTHY[name]
    folder = place(batch_site, name, script)
    job = submit(batch_site, folder, script)
    assert (job.states, job.runs) == (["COMPLETED 0:0"] * script.array_tasks, script.runs * script.array_tasks), job
    assert script.launches == len(script.runs) + script.text.count("srun hostname")
    for files, pattern in script.leaves.items():
        assert any(re.search(pattern, file.read_text()) for file in batch_site.head.path(folder).glob(files)), (files, job)
