"""--hung on the real launches that hang. By default a quick subset. With CLUSTERCHECK_HANGS naming a folder, every
cell of tests/scenarios/agreement.tsv that hangs, with each result left there as a file for scripts/agreement --hung."""
import json
import os
import time
from pathlib import Path

import pytest

from cluster import launchers
from cluster.live_jobs import LiveJob
from scenarios import SCENARIOS
from support import loud
from tools.hung_table import hanging_cases

RESULTS = os.environ.get("CLUSTERCHECK_HANGS")
SAVED = "/var/tmp/run.json"
QUICK = [("firewall_drop", "openmpi5"), ("sshd_hangs", "openmpi4"), ("host_key_changed", "mpich"),
         ("long_transfers_cut_off", "openmpi4"), ("topology_from_a_fifo", "openmpi4"), ("daemons_killed_by_a_watchdog", "mpich"),
         ("docker0_everywhere", "openmpi4")]


@pytest.mark.spinning
@pytest.mark.parametrize("name, launcher", hanging_cases() if RESULTS else QUICK)
def test_hanging_job(name, launcher):
    scenario = SCENARIOS[name]
    with scenario.cluster(launcher) as cluster:
        job = LiveJob(cluster).start(launchers.launch_line(cluster))
        # As long as the agreement suite waits before it calls a launch hung.
        time.sleep(6 + len(cluster.hosts) // 2)
        result = cluster.check("--hung", "--save", SAVED)
        if job.running.process.poll() is not None and RESULTS:
            Path(RESULTS, f"{name}.{launcher}.json").write_text(json.dumps({"result": "ended"}))
            return
        culprits = set(scenario.culprits_under.get(launcher, "").split()) or scenario.culprits
        errors = [one for one in result.report["findings"] if one["severity"] == "error"]
        named = {host for _, hosts in loud(result) for host in hosts}
        blamed = {host for one in errors for host in one["hosts"]}
        outcome = "innocent" if named - culprits else "right" if blamed == culprits else "missed"
        if RESULTS:
            row = {"result": outcome, "by_looking": all(one["check"] == "hung" for one in errors),
                   "report": cluster.run("--from", SAVED).out}
            Path(RESULTS, f"{name}.{launcher}.json").write_text(json.dumps(row))
        assert outcome == "right" or (RESULTS and outcome == "missed"), (result.report["findings"], result.report["job"])
