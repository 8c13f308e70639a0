"""tests/scenarios/agreement.tsv has every scenario, and docs/agreement.md has its totals."""
import pytest

from scenarios import SCENARIOS
from tools import agreement_table
from tools.agreement_table import TOTALS, cells_of, rows_under, stored_cells, table_of, totals, updated, with_totals

PAGE = agreement_table.PAGE.read_text()
CELLS = stored_cells()


def test_every_scenario_has_a_measured_row():
    measured = {name for (name, _), text in CELLS.items() if ":" in text}
    assert measured == set(SCENARIOS), "run: sudo scripts/agreement -k NAME"


def test_dash_stands_only_where_a_scenario_does_not_apply():
    applicable = {(name, launcher) for name, scenario in SCENARIOS.items() for launcher in scenario.demands}
    assert {case for case, text in CELLS.items() if text != agreement_table.NOT_APPLICABLE} == applicable


def test_totals_are_those_of_the_table():
    assert rows_under(TOTALS, PAGE) == totals(CELLS)


def test_totals_count_each_kind_of_cell():
    cells = ["fails: error ✓", "hangs: error † ✓", "hangs: error †", "fails: warning †", "fails: quiet ‡", "runs: quiet",
             "runs: warning ‡", "runs: error", "runs: error ! ✓", "fails: error ✓ °", "-", "?"]
    assert totals(dict(enumerate(cells))).splitlines() == ["| With the trial | 3 of 5 | 1 of 4 | 1 |",
                                                           "| Rules alone | 2 of 5 | 2 of 4 | 1 |"]


@pytest.mark.parametrize("name, rules, text", [("smt_on_node", "error", "runs: error !"), ("healthy", "quiet", "runs: error †")])
def test_partial_run_changes_its_own_cell_and_drops_no_row(name, rules, text):
    cells = updated(CELLS, {(name, "mpich"): {"outcome": "runs", "verdict": "error", "rules": rules, "cure": ""}})
    assert cells_of(table_of(cells)) == CELLS | {(name, "mpich"): text}
    assert rows_under(TOTALS, with_totals(PAGE, cells)) == totals(cells)
