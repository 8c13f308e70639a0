"""Prints the table of docs/agreement.md from the results that the agreement suite left in a folder."""
import json
import sys
from pathlib import Path

from cluster.launchers import LAUNCHERS
from scenarios import SCENARIOS


def cell(folder, scenario, launcher):
    file = Path(folder, f"{scenario.name}.{launcher}.json")
    if not file.exists():
        return "not run" if launcher in scenario.demands else "n/a"
    outcome, verdict, cure = json.loads(file.read_text())
    return f"{outcome}: {verdict}" + " !" * (outcome == "runs" and verdict == "error") + (f" ({cure})" if cure else "")


if __name__ == "__main__":
    print("| Scenario | Open MPI 4 | Open MPI 5 | MPICH |\n|---|---|---|---|")
    for one in SCENARIOS.values():
        print(f"| {one.name} | " + " | ".join(cell(sys.argv[1], one, launcher) for launcher in LAUNCHERS) + " |")
