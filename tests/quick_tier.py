"""Reads quick.txt, the list of the quick tier's live tests."""
from pathlib import Path


def cases_by_subject():
    """By each heading, such as "check tcp", pytest's names of the tests under it."""
    subjects = {}
    for line in Path(__file__).with_name("quick.txt").read_text().splitlines():
        if line.startswith("["):
            cases = subjects.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            cases.append(f"e2e/{line}")
    return subjects


def live_cases():
    return set().union(*cases_by_subject().values())
