"""Each scenario, live. The launchers take turns, unless CLUSTERCHECK_SOAK asks for all of them."""
import os

import pytest

from cluster import launchers
from scenarios import SCENARIOS, unknown_faults


def launchers_for(turn, scenario):
    names = list(scenario.demands)
    return names if os.environ.get("CLUSTERCHECK_SOAK") else [names[turn % len(names)]]


CASES = [(one.name, launcher) for turn, one in enumerate(SCENARIOS.values()) for launcher in launchers_for(turn, one)]


@pytest.mark.parametrize("name, launcher", CASES)
def test_scenario(name, launcher):
    scenario = SCENARIOS[name]
    with scenario.cluster(launcher) as cluster:
        # Experiments get three times --timeout, and other tests share the processors.
        options = ["--timeout", "20"] if name in unknown_faults.CAUSES else []
        result = cluster.check(*([*options, "--", *launchers.launch_line(cluster)] if scenario.with_line else []))
        assert result.report["launcher"]["name"] == cluster.launcher.kind
        scenario.verify(launcher, result)
        if name in unknown_faults.CAUSES:
            unknown_faults.verify_cause(name, result)
