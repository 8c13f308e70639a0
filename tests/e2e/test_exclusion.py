"""The scenarios whose culprits are nodes, inside a Slurm job: whatever is offered there must let the real launch run.

test_agreement.py does the same for their corrected commands and hostfiles over ssh.
"""
import json
import re
import shlex

import pytest

from cluster import HOME, Cluster, launchers, slurm
from real_launches import really_launch
from scenarios import SCENARIOS

OF_NODES = [name for name, scenario in SCENARIOS.items()
            if scenario.demands.get("openmpi4") == "error" and scenario.culprits and "head" not in scenario.culprits
            and not scenario.needs and not scenario.cluster_options]


@pytest.mark.parametrize("name", OF_NODES)
def test_what_is_offered_in_a_job_runs(name):
    with Cluster() as cluster:
        launchers.install_program(cluster)
        slurm.start_slurm(cluster, sshd=True)
        slurm.allocate(cluster)
        SCENARIOS[name].plant(cluster)
        words = ["mpirun", *(cluster.launch_options or cluster.launcher.options), *(cluster.command or [cluster.program])]
        result = cluster.run("--timeout", "5", "--report", f"json={HOME}/report", "--", *words)
        suggested = json.loads(cluster.head.read(f"{HOME}/report"))["suggested"]
        excluded = re.search(r"sbatch (--exclude=\S+)", result.out)
        if result.status == 0:
            assert really_launch(cluster, shlex.join(words), 3, 40)[0], result.out
        if suggested["tried"]:
            assert really_launch(cluster, suggested["command"], suggested["ranks"], 40)[0], result.out
        if excluded:
            left = 3 - len(cluster.head.root(["scontrol", "show", "hostnames", excluded[1].split("=")[1]]).split())
            cluster.env = {name: value for name, value in cluster.env.items() if not name.startswith("SLURM")}
            line = shlex.join(["salloc", f"-N{left}", "--ntasks-per-node=1", excluded[1], *words])
            assert really_launch(cluster, line, left, 40)[0], result.out
        assert result.status in (0, 1), result
