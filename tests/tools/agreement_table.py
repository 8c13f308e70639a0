"""Enters the results that the agreement suite left in a folder into docs/agreement.md, and counts its totals again.

Cells without a new result stay, so a new scenario needs only its own runs.
"""
import json
import sys
from pathlib import Path

from cluster.launchers import LAUNCHERS
from scenarios import SCENARIOS

PAGE = Path(__file__).parents[2] / "docs/agreement.md"
TOTALS = "| | Broken launches stopped | Running launches stopped by mistake | Stopped on purpose (!) |"
TABLE = "| Scenario | Open MPI 4 | Open MPI 5 | MPICH 4 | Intel MPI | MPICH 5 | MVAPICH |"
NOT_MEASURED, NOT_APPLICABLE = "?", "-"


def rows_under(heading, page):
    """The text of a table's rows, without its heading and the line under that."""
    return page.split(heading + "\n")[1].split("\n\n")[0].strip().split("\n", 1)[1]


def cells_of(page):
    rows = (line.strip("| ").split(" | ") for line in rows_under(TABLE, page).splitlines())
    return {(name, launcher): text for name, *texts in rows for launcher, text in zip(LAUNCHERS, texts, strict=True)}


def cell(result, demand):
    on_purpose = (result["outcome"], result["verdict"]) == ("runs", "error") and demand.endswith("!")
    by_rules = "" if result["rules"] == result["verdict"] else " ‡" if result["rules"] == "error" else " †"
    return f"{result['outcome']}: {result['verdict']}" + " !" * on_purpose + by_rules + " ✓" * bool(result["cure"])


def totals(cells):
    counted = [text for text in cells.values() if ":" in text and "°" not in text]
    running = [text for text in counted if text.startswith("runs")]
    broken = [text for text in counted if not text.startswith("runs")]

    def row(title, is_stopped):
        meant = sum(is_stopped(text) for text in running if "!" in text)
        return (f"| {title} | {sum(map(is_stopped, broken))} of {len(broken)} "
                f"| {sum(map(is_stopped, running)) - meant} of {len(running)} | {meant} |")

    return "\n".join([row("With the trial", lambda text: "error" in text),
                      row("Rules alone", lambda text: "‡" in text or ("error" in text and "†" not in text))])


def updated(page, results):
    """Every scenario gets a row, so one that a run left out shows as not measured."""
    old, cells = cells_of(page), {}
    for name, scenario in SCENARIOS.items():
        for launcher in LAUNCHERS:
            if launcher not in scenario.demands:
                cells[name, launcher] = NOT_APPLICABLE
            elif (name, launcher) in results:
                cells[name, launcher] = cell(results[name, launcher], scenario.demands[launcher])
            else:
                cells[name, launcher] = old[name, launcher] if ":" in old.get((name, launcher), "") else NOT_MEASURED
    table = "\n".join(f"| {name} | {' | '.join(cells[name, launcher] for launcher in LAUNCHERS)} |" for name in SCENARIOS)
    return page.replace(rows_under(TABLE, page), table).replace(rows_under(TOTALS, page), totals(cells))


if __name__ == "__main__":
    measured = {tuple(file.stem.split(".")): json.loads(file.read_text()) for file in Path(sys.argv[1]).glob("*.json")}
    PAGE.write_text(updated(PAGE.read_text(), measured))
    print(f"Entered {len(measured)} results into {PAGE}")
