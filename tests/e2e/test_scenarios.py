"""Each scenario, live under its usual launcher, unless CLUSTERCHECK_SOAK asks for all of them."""
import os

import pytest

from cluster import launchers
from scenarios import SCENARIOS, unknown_faults

CASES = [(name, launcher) for name, one in SCENARIOS.items()
         for launcher in (one.demands if os.environ.get("CLUSTERCHECK_SOAK") else [one.usual_launcher])]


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
