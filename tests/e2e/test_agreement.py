"""By default a quick subset. With CLUSTERCHECK_AGREEMENT naming a folder, every scenario, with each
result left there as a file for scripts/agreement."""
import json
import os
from pathlib import Path

import pytest

from cluster.launchers import lacking
from scenarios import SCENARIOS
from scenarios.agreement import agree

RESULTS = os.environ.get("CLUSTERCHECK_AGREEMENT")
QUICK = ["healthy", "docker0_everywhere", "firewall_reject", "library_missing", "ucx_avoids_bad_network"]
CASES = [(name, launcher) for name in (SCENARIOS if RESULTS else QUICK) for launcher in SCENARIOS[name].demands]


@pytest.mark.spinning
@pytest.mark.parametrize("name, launcher", CASES)
def test_agreement(name, launcher):
    if reason := lacking(launcher, *SCENARIOS[name].needs):
        pytest.skip(reason)
    row = {}
    try:
        agree(SCENARIOS[name], launcher, row)
    finally:
        if RESULTS and row:
            Path(RESULTS, f"{name}.{launcher}.json").write_text(json.dumps(row))
