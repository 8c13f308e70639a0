"""quick.txt has a live test for every check, launcher and promise of safety, and the quick tier runs just those."""
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cluster.launchers import LAUNCHERS
from quick_tier import cases_by_subject, live_cases

PROJECT = Path(__file__).resolve().parents[2]


def meson_list(folder, name):
    entries = re.search(rf"^{name} = \[(.*?)\]", (PROJECT / folder / "meson.build").read_text(), re.MULTILINE | re.DOTALL)[1]
    return re.findall(r"'(\w+)'", entries)


def promises():
    """The table of roles is left to test_process_starts.py and the unit tests, so it counts only through its heading."""
    page = (PROJECT / "docs/safety.md").read_text()
    titles = re.findall(r"^#+ (.*)", page, re.MULTILINE) + re.findall(r"^- \*\*(.*?)\.\*\*", page, re.MULTILINE)
    tables = re.findall(r"^\| (?!Role ).*\n\|---.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    return titles + [row.split("|")[1].strip() for rows in tables for row in rows.splitlines()]


SUBJECTS = {"check": meson_list("checks", "checks"), "starter": meson_list("launchers", "starters"),
            "launcher": list(LAUNCHERS), "promise": promises()}


def test_every_subject_has_a_live_test():
    wanted = {f"{kind} {name}" for kind, names in SUBJECTS.items() for name in names}
    assert {subject for subject, cases in cases_by_subject().items() if cases} == wanted, "change tests/quick.txt"


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launchers_tests_run_under_it(launcher):
    assert {launcher in re.findall(r"\w+", case) for case in cases_by_subject()[f"launcher {launcher}"]} == {True}


def test_every_listed_test_exists_and_no_other_is_selected():
    listing = subprocess.check_output([sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", "quick", "e2e"],
                                      cwd=PROJECT / "tests", text=True)
    assert {line for line in listing.splitlines() if "::" in line} == live_cases()
