import contextlib

import pytest

from cluster import Cluster, unavailable
from scenarios.batch_scripts import prepare_site


@pytest.fixture(scope="session", autouse=True)
def namespaces():
    if reason := unavailable():
        pytest.skip(reason)


@pytest.fixture
def make_cluster():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Cluster(*arguments, **options))


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


@pytest.fixture
def machine(make_cluster):
    """A cluster of the head alone, for what needs no nodes."""
    return make_cluster(1)


@pytest.fixture(scope="module")
def batch_site():
    """The Slurm site of scenarios/batch_scripts.py."""
    with Cluster(3) as cluster:
        prepare_site(cluster)
        yield cluster
