"""By default a quick subset. With CLUSTERCHECK_AGREEMENT naming a folder, every scenario, with each
result left there as a file for scripts/agreement."""
import json
import os
from pathlib import Path

import pytest

from scenarios import SCENARIOS
from scenarios.agreement import agree

RESULTS = os.environ.get("CLUSTERCHECK_AGREEMENT")
QUICK = [("healthy", "mvapich"), ("docker0_everywhere", "intel"), ("docker0_everywhere", "openmpi5"),
         ("firewall_reject", "mpich"), ("library_missing", "openmpi4"), ("head_unresolvable", "mpich5")]
CASES = [(name, launcher) for name in SCENARIOS for launcher in SCENARIOS[name].demands] if RESULTS else QUICK


@pytest.mark.spinning
@pytest.mark.parametrize("name, launcher", CASES)
def test_agreement(name, launcher):
    row = {}
    try:
        agree(SCENARIOS[name], launcher, row)
    finally:
        if RESULTS and row:
            Path(RESULTS, f"{name}.{launcher}.json").write_text(json.dumps(row))
