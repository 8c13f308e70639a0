"""What really becomes of the batch scripts of scenarios/batch_scripts.py, when sbatch submits them."""
import re

import pytest

from cluster import Cluster
from scenarios.batch_scripts import HEALTHY, MISTAKES, NEEDS, place, prepare_site, submit

pytestmark = pytest.mark.needs(*NEEDS)


@pytest.fixture(scope="module")
def site():
    with Cluster(3) as cluster:
        prepare_site(cluster)
        yield cluster


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_goes_wrong(site, name):
    script = MISTAKES[name]
    job = submit(site, place(site, name, script), script)
    assert script.goes_wrong(job), job


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_the_scripts_only_one(site, name):
    script = MISTAKES[name].cured
    job = submit(site, place(site, name, script), script)
    assert job.states == ["COMPLETED 0:0"] and job.runs == [(2, 1, 1) if name == "too_many_threads" else (4, 2, 1)], job


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_script_completes(site, name):
    script = HEALTHY[name]
    folder = place(site, name, script)
    job = submit(site, folder, script)
    assert (job.states, job.runs) == (["COMPLETED 0:0"] * script.array_tasks, script.runs * script.array_tasks), job
    assert script.launches == len(script.runs) + script.text.count("srun hostname")
    for files, pattern in script.leaves.items():
        assert any(re.search(pattern, file.read_text()) for file in site.head.path(folder).glob(files)), (files, job)
