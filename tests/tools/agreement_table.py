"""Enters the results that the agreement suite left in a folder into tests/scenarios/agreement.tsv, and its totals into
docs/agreement.md. Cells without a new result stay, so a new scenario needs only its own runs.

A cell says what the real launch did, and then gives clustercheck's worst finding, as in "hangs: error ✓". With some faults,
the same launch fails in one run and hangs in the next.

  quiet  Nothing above a note was reported.
  !      The job runs, but not as the user meant, so the error is on purpose.
  †      The rules alone, which is the same snapshot under --skip trial, give another verdict and do not stop the launch.
  ‡      The rules alone stop the launch, but with the trial clustercheck does not.
  ✓      The real launch ran with the suggested command, or with the file from --write-hostfile.
  °      Measured with release 1833f55, for the rules alone, and left out of the totals.
  ?      Not measured.
  -      The scenario does not exist for that launcher.

node_keys_unknown_70 needs more than two cores under MPICH 5 and MVAPICH. With two, the 70 spinning ranks starve the probes,
the trial ends undecided with probe.timed-out, and the suite counts that as a failure.
"""
import json
import sys
from pathlib import Path

from cluster.launchers import LAUNCHERS
from scenarios import SCENARIOS

PROJECT = Path(__file__).parents[2]
PAGE = PROJECT / "docs/agreement.md"
RESULTS = PROJECT / "tests/scenarios/agreement.tsv"
TOTALS = "| | Broken launches stopped | Running launches stopped by mistake | Stopped on purpose |"
NOT_MEASURED, NOT_APPLICABLE = "?", "-"


def rows_under(heading, page):
    """The text of a table's rows, without its heading and the line under that."""
    return page.split(heading + "\n")[1].split("\n\n")[0].strip().split("\n", 1)[1]


def cells_of(table):
    (_, *launchers), *rows = (line.split("\t") for line in table.splitlines())
    return {(name, launcher): text for name, *texts in rows for launcher, text in zip(launchers, texts, strict=True)}


def table_of(cells):
    rows = [["scenario", *LAUNCHERS], *([name, *(cells[name, launcher] for launcher in LAUNCHERS)] for name in SCENARIOS)]
    return "".join("\t".join(row) + "\n" for row in rows)


def stored_cells():
    return cells_of(RESULTS.read_text("utf-8"))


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


def with_totals(page, cells):
    return page.replace(rows_under(TOTALS, page), totals(cells))


def updated(old, results):
    """Every scenario gets its cells, so one that a run left out shows as not measured."""
    cells = {}
    for name, scenario in SCENARIOS.items():
        for launcher in LAUNCHERS:
            if launcher not in scenario.demands:
                cells[name, launcher] = NOT_APPLICABLE
            elif (name, launcher) in results:
                cells[name, launcher] = cell(results[name, launcher], scenario.demands[launcher])
            else:
                cells[name, launcher] = old[name, launcher] if ":" in old.get((name, launcher), "") else NOT_MEASURED
    return cells


def results_in(folder):
    return {tuple(file.stem.split(".")): json.loads(file.read_text()) for file in Path(folder).glob("*.json")}


def main(folder):
    measured = results_in(folder)
    cells = updated(stored_cells(), measured)
    RESULTS.write_text(table_of(cells), "utf-8")
    PAGE.write_text(with_totals(PAGE.read_text(), cells))
    print(f"Entered {len(measured)} results into {RESULTS}, and their totals into {PAGE}")


if __name__ == "__main__":
    main(sys.argv[1])
