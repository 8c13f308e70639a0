import os
import signal

import pytest

from cluster import launchers
from quick_tier import live_cases
from scenarios import SCENARIOS


def pytest_configure(config):
    # A shell starts background jobs with SIGINT ignored, and the commands under test would inherit that. The workers
    # inherit the change, and could not make it themselves, since they may run outside their main thread.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_make_parametrize_id(val):
    """A signal's own text differs between versions of Python, and quick.txt needs one name for each test."""
    return val.name if isinstance(val, signal.Signals) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the quick tier, before -m selects by the marks."""
    listed = live_cases()
    for item in items:
        if item.nodeid.startswith("offline/") or item.nodeid in listed:
            item.add_marker("quick")


def pytest_runtest_setup(item):
    """A test names what it needs from conda-forge in its `launcher` parameter or a `needs` mark."""
    packages = [name for mark in item.iter_markers("needs") for name in mark.args]
    if hasattr(item, "callspec") and "launcher" in item.callspec.params:
        packages.append(item.callspec.params["launcher"])
        packages += SCENARIOS[item.callspec.params["name"]].needs if item.callspec.params.get("name") in SCENARIOS else []
    if reason := launchers.lacking(*packages):
        pytest.skip(reason)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
