"""By default, every faulty scenario under its usual launcher, so that each cure that is offered is launched. With
CLUSTERCHECK_AGREEMENT naming a folder, every scenario under all launchers, with each result left there for scripts/agreement."""
import json
import os
from pathlib import Path

import pytest

from scenarios import SCENARIOS
from scenarios.agreement import agree

RESULTS = os.environ.get("CLUSTERCHECK_AGREEMENT")
CHOSEN = [("healthy", "mvapich"), ("docker0_everywhere", "intel"), ("docker0_everywhere", "openmpi5"),
          ("firewall_reject", "mpich"), ("library_missing", "openmpi4"), ("head_unresolvable", "mpich5")]
FAULTY = [(name, one.usual_launcher) for name, one in SCENARIOS.items() if one.demands[one.usual_launcher] == "error"]
ALL = [(name, launcher) for name in SCENARIOS for launcher in SCENARIOS[name].demands]
CASES = ALL if RESULTS else sorted({*CHOSEN, *FAULTY})


@pytest.mark.spinning
@pytest.mark.parametrize("name, launcher", CASES)
def test_agreement(name, launcher):
    row = {}
    try:
        agree(SCENARIOS[name], launcher, row)
    finally:
        if RESULTS and row:
            Path(RESULTS, f"{name}.{launcher}.json").write_text(json.dumps(row))
