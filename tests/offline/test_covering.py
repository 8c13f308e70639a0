"""tests/kept/current holds a snapshot for every code, launcher and mode that the scenarios reach."""
import re

from scenarios import SCENARIOS, covering, kept
from scenarios.recordings import RECORDINGS


def loud_codes(summaries):
    return set(re.findall(r"(?:error|warning) ([\w.-]+)", "\n".join(summaries)))


def launchers_and_modes(names):
    return {(kept.launcher_of(name), RECORDINGS[name].mode) for name in names}


def test_covering_set_has_been_recorded():
    assert covering.covering_set() - kept.expectations("current").keys() == set(), "run scripts/record NAME"


def test_current_has_every_launcher_in_every_mode():
    assert launchers_and_modes(kept.expectations("current")) == launchers_and_modes(RECORDINGS)


def test_current_has_every_error_and_warning_of_the_releases():
    """Notes are left out, since no scenario demands one, and so a recording may lack it."""
    released = {name: summary for folder in kept.RELEASES for name, summary in kept.expectations(folder).items()}
    codes = loud_codes(released.values())
    assert codes and codes - loud_codes(kept.expectations("current").values()) == set()


def test_scenario_that_no_release_has_is_recorded_once():
    released = [name for name in RECORDINGS if kept.scenario_of(name) != "firewall_drop"]
    assert covering.unreleased(released) == {f"firewall_drop.{SCENARIOS['firewall_drop'].usual_launcher}"}
