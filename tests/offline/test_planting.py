"""Whichever string of a snapshot holds a name, an address or a home folder, --redact removes it."""
import functools
import json
import subprocess

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept

NAME, ADDRESS, HOME = "zebra", "203.0.113.77", "/home/carol"
PLANTED = f" {NAME} {ADDRESS} {HOME}/data"
TRACES = [NAME.encode(), b"203.0.113", b"carol"]
SNAPSHOTS = {kept.snapshot(folder.name, name): f"{folder.name}/{name}"
             for folder in sorted(kept.KEPT.iterdir()) for name in kept.expectations(folder.name)}
SHARES = 8


def places_in(node, path=""):
    """Each string's container, key and path. The items of a list share one path, and so do an operation's labels."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        inner = f"{path}/{key.split('/')[0]}" if isinstance(node, dict) else path
        if isinstance(value, str):
            yield node, key, inner
        elif isinstance(value, (dict, list)):
            yield from places_in(value, inner)


def redacted_with(content, plant):
    """All that --redact writes once `plant` has changed the snapshot, or None if the snapshot is then refused."""
    snapshot = json.loads(content)
    plant(snapshot)
    snapshot["job"]["excluded"] = [*snapshot["job"].get("excluded", []), NAME]  # so the name is known to be a host's
    ended = subprocess.run([PROGRAM, "--config", "/dev/null", "--from", "-", "--redact", "--save", "-", "--format", "json"],
                           input=json.dumps(snapshot).encode(), capture_output=True)
    assert ended.returncode in (0, 1, 2), ended
    if ended.returncode == 2:
        assert ended.stdout == b""
        return None
    assert ended.stdout.startswith(b"{")
    return (ended.stdout + ended.stderr).lower()


def planter(is_chosen, change):
    def plant(snapshot):
        for container, key, path in list(places_in(snapshot)):
            if is_chosen(path):
                container[key] = change(container[key])
    return plant


def traces_in(output):
    return [output[max(0, output.find(trace) - 80):][:160] for trace in TRACES if trace in output]


@functools.cache
def an_example_of_each_path():
    return {path: content for content in SNAPSHOTS for _, _, path in places_in(json.loads(content))}


@functools.cache
def takes_any_text(path):
    """Enums and addresses do not: a snapshot with anything else there is refused as damaged."""
    return redacted_with(an_example_of_each_path()[path], planter(path.__eq__, lambda value: value + PLANTED)) is not None


@pytest.mark.parametrize("share", range(SHARES))
def test_planted_in_every_string_of_every_snapshot(share):
    for content, name in list(SNAPSHOTS.items())[share::SHARES]:
        output = redacted_with(content, planter(takes_any_text, lambda value: value + PLANTED))
        assert output is not None and traces_in(output) == [], name


def test_most_strings_take_any_text():
    paths = list(an_example_of_each_path())
    assert sum(map(takes_any_text, paths)) > 0.7 * len(paths)
    assert all(map(takes_any_text, ["/job/launcher/version", "/results/probe.machine/facts/routes/device"]))


def test_a_name_in_place_of_any_string():
    for path, content in an_example_of_each_path().items():
        assert traces_in(redacted_with(content, planter(path.__eq__, lambda value: NAME)) or b"") == [], path


def test_planted_in_members_and_keys_that_no_check_knows():
    def plant(snapshot):
        for results in snapshot["results"].values():
            for result in results:
                result["facts"] |= {"device_of_" + NAME: {"state": PLANTED, PLANTED: [PLANTED]}}
        snapshot["results"][f"future.state/{NAME}"] = [{"hosts": [0], "ending": "answered", "facts": {"type": PLANTED}}]
    output = redacted_with(kept.snapshot("current", "healthy.openmpi4"), plant)
    assert b"future.state/host" in output and traces_in(output) == []
