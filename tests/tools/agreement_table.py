"""Prints the totals and the table of docs/agreement.md from the results that the agreement suite left in a folder."""
import json
import sys
from pathlib import Path

from cluster.launchers import LAUNCHERS
from scenarios import SCENARIOS

TITLES = ["Open MPI 4", "Open MPI 5", "MPICH 4", "Intel MPI", "MPICH 5", "MVAPICH"]


def cell(row):
    if row is None:
        return "-"
    deliberate = " !" * (row["outcome"] == "runs" and row["verdict"] == "error")
    return f"{row['outcome']}: {row['verdict']}{deliberate}" + " †" * (row["rules"] != row["verdict"]) + " ✓" * bool(row["cure"])


def totals(rows, judge):
    broken = [row for row in rows.values() if row["outcome"] != "runs"]
    running = {key: row for key, row in rows.items() if row["outcome"] == "runs"}
    stopped = [key for key, row in running.items() if row[judge] == "error"]
    meant = [key for key in stopped if SCENARIOS[key[0]].demands[key[1]].endswith("!")]
    return [f"{sum(row[judge] == 'error' for row in broken)} of {len(broken)}",
            f"{len(stopped) - len(meant)} of {len(running)}", str(len(meant))]


if __name__ == "__main__":
    results = {tuple(file.stem.split(".")): json.loads(file.read_text()) for file in Path(sys.argv[1]).glob("*.json")}
    print("| | Broken launches stopped | Running launches stopped by mistake | Stopped on purpose (!) |\n|---|---|---|---|")
    for title, key in (("With the trial", "verdict"), ("Rules alone", "rules")):
        print(f"| {title} | " + " | ".join(totals(results, key)) + " |")
    print("\n| Scenario | " + " | ".join(TITLES) + " |\n" + "|---" * (1 + len(TITLES)) + "|")
    for name in SCENARIOS:
        if any((name, launcher) in results for launcher in LAUNCHERS):
            print(f"| {name} | " + " | ".join(cell(results.get((name, launcher))) for launcher in LAUNCHERS) + " |")
