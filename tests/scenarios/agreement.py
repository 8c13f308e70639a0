"""Holding clustercheck's verdict against what the real launcher then does."""
import shlex

from cluster import HOME, launchers

from . import kept
from .scenario import SEVERITIES


def verdict_of(report):
    worst = max((finding["severity"] for finding in report["findings"]), key=SEVERITIES.index, default="note")
    return "quiet" if worst == "note" else worst


def agree(scenario, launcher, row):
    """Checks, launches, and where the launch breaks, launches again with the cure.

    Fills `row` as it goes, so that a disagreement is on record too.
    """
    with scenario.cluster(launcher) as cluster:
        # A launch that should work gets longer, so that a busy machine does not pass for a hang.
        patience = 6 + len(cluster.hosts) // 2
        line = launchers.launch_line(cluster)
        result = cluster.check("--write-hostfile", f"{HOME}/passed", "--save", f"{HOME}/snapshot", "--", *line)
        assert result.status in (0, 1), result
        snapshot = cluster.head.read(f"{HOME}/snapshot")
        outcome, real = launchers.launch(cluster, line, patience * (1 if scenario.demands[launcher] == "error" else 6))
        row |= {"outcome": outcome, "verdict": verdict_of(result.report), "cure": "", "snapshot": snapshot,
                "rules": verdict_of(kept.replay(snapshot.encode(), "--skip", "trial"))}
        scenario.verify(launcher, result)
        if outcome == "runs":
            assert result.status == 0 or scenario.demands[launcher].endswith("!"), "a false alarm"
        elif scenario.demands[launcher] != "warning, fails":
            assert result.status == 1, f"the launch {outcome}, and clustercheck passed it: {real}"
        if result.status == 0 or not (scenario.curable or result.report["suggested"]["command"]):
            return

        cures = []
        suggested = result.report["suggested"]
        # A change to a container runtime's options shows only in the command.
        has_setting = suggested["args"] or suggested["env"] or f"{HOME}/passed" not in (suggested["command"] or "")
        if has_setting and (cured := cluster.check("--", *line).report["suggested"]["command"]):
            cures.append(("setting", cured))
        if f"{HOME}/passed" in (result.report["suggested"]["command"] or ""):
            cures.append(("hostfile", result.report["suggested"]["command"]))
        assert result.report["suggested"]["tried"], f"the cure was not tried: {result.report['suggested']}"
        assert cures, f"no cure is offered: {result.report['suggested']}"
        for _, command in cures:
            again = cluster.check("--", *shlex.split(command))
            assert again.status == 0, f"clustercheck fails its own cure, {command}: {again.report['findings']}"
            cured_outcome, real = launchers.launch(cluster, shlex.split(command), 6 * patience)
            assert cured_outcome == "runs", f"the cure {cured_outcome}: {command}: {real}"
        row["cure"] = ", ".join(name for name, _ in cures)
