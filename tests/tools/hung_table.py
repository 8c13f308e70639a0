"""Enters the results of --hung on the launches that hang, which the suite left in a folder, into docs/agreement.md.

The hosts are right if the errors blame exactly the scenario's culprits. A host is innocent if an error or a warning blames
it, and the scenario does not. A launch that has ended by itself is left out.
"""
import sys

from tools.agreement_table import PAGE, results_in, rows_under, stored_cells

TITLES = {"openmpi4": "Open MPI 4", "openmpi5": "Open MPI 5", "mpich": "MPICH 4"}
TABLE = "| Launcher | Right hosts | Of those, by looking alone | Innocent host named | Missed |"


def hanging_cases():
    return [(name, launcher) for (name, launcher), text in stored_cells().items()
            if launcher in TITLES and text.startswith("hangs")]


def row(title, results, with_names):
    hung = {case: one for case, one in results.items() if one["result"] != "ended"}
    right = [one for one in hung.values() if one["result"] == "right"]
    missed = [f"`{name}`" for (name, _), one in sorted(hung.items()) if one["result"] == "missed"]
    cells = [title, f"{len(right)} of {len(hung)}", sum(one["by_looking"] for one in right),
             sum(one["result"] == "innocent" for one in hung.values()), with_names and ", ".join(missed) or len(missed)]
    return "| " + " | ".join(map(str, cells)) + " |"


def table(results):
    rows = [row(title, {case: one for case, one in results.items() if case[1] == launcher}, True)
            for launcher, title in TITLES.items()]
    return "\n".join([*rows, row("All", results, False)])


if __name__ == "__main__":
    measured = results_in(sys.argv[1])
    if set(measured) != set(hanging_cases()):
        sys.exit(f"{PAGE} was left as it is, since only some cases have a result:\n{table(measured)}")
    page = PAGE.read_text()
    PAGE.write_text(page.replace(rows_under(TABLE, page), table(measured)))
    print(f"Entered {len(measured)} results into {PAGE}")
