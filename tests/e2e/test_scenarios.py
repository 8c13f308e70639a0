import pytest

from cluster import launchers
from scenarios import SCENARIOS

CASES = [(name, launcher) for name, scenario in SCENARIOS.items() for launcher in scenario.demands]


@pytest.mark.parametrize("name, launcher", CASES)
def test_scenario(name, launcher):
    scenario = SCENARIOS[name]
    with scenario.cluster(launcher) as cluster:
        result = cluster.check(*(["--", *launchers.launch_line(cluster)] if scenario.with_line else []))
        assert result.report["launcher"]["name"] == cluster.launcher.kind
        scenario.verify(launcher, result)
