"""Tests on other systems than this machine's. scripts/test --thorough runs them."""
from e2e.conftest import cluster, machine, make_cluster, namespaces  # noqa: F401
