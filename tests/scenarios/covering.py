"""Which snapshots tests/kept/current holds. The releases' folders have the others, so recording all again would add little.

The choice goes by the released snapshots, which never change. So recording does not change what is to be recorded.
"""
import json
import re
from pathlib import Path

from . import SCENARIOS, kept
from .recordings import RECORDINGS

PROJECT = Path(__file__).resolve().parents[2]
# About what it takes to start a cluster and plant a fault, for each host.
SET_UP_MS = 300


def named_by_tests():
    """An offline test names a snapshot as SCENARIO.LAUNCHER, and so does a page of the manual whose output is tested."""
    files = [*PROJECT.glob("tests/offline/*.py"), *PROJECT.glob("docs/*.md")]
    return {word for file in files for word in re.findall(r"\w+\.\w+", file.read_text())} & set(RECORDINGS)


def unreleased(released):
    """One recording of each scenario that no release has."""
    known = {kept.scenario_of(name) for name in released}
    return {name for name in RECORDINGS if (scenario := kept.scenario_of(name)) not in known
            and (scenario not in SCENARIOS or kept.launcher_of(name) == SCENARIOS[scenario].usual_launcher)}


def traits_of(name, summary):
    """Its mode under its launcher, its mode with its verdict, and each finding's severity and code.

    The summary is empty if the recording has never been kept.
    """
    mode = RECORDINGS[name].mode
    verdict, *findings = summary.split("; ")
    outcome = {f"{mode}: {verdict}", *(" ".join(finding.split()[:2]) for finding in findings)} if summary else set()
    return {f"{mode} under {kept.launcher_of(name)}", *outcome}


def milliseconds_to_record(folder, name):
    snapshot = json.loads(kept.snapshot(folder, name))
    return snapshot["duration_ms"] + SET_UP_MS * len(snapshot["job"]["hosts"])


def covering_set():
    """What the tests name and what no release has, and then the quickest recordings that add the remaining traits."""
    released = kept.newest_folders(kept.RELEASES)
    summaries = {name: summary for folder in kept.RELEASES for name, summary in kept.expectations(folder).items()}
    traits = {name: traits_of(name, summaries.get(name, "")) for name in sorted(RECORDINGS)}
    costs = {name: milliseconds_to_record(folder, name) for name, folder in released.items()}
    highest_cost = max(costs.values())
    chosen = named_by_tests() | unreleased(released)
    while missing := set().union(*traits.values()).difference(*(traits[name] for name in chosen)):
        chosen.add(max(traits, key=lambda name: len(traits[name] & missing) / costs.get(name, highest_cost)))
    return chosen
