import contextlib

import pytest

from cluster import Cluster, unavailable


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
