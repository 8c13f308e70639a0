"""What the text report says, and what it leaves to -v."""
import json
import re
from pathlib import Path

import pytest

from scenarios import kept

DEMO = Path(__file__).parents[2] / "examples/demo-snapshot.json"
# Without the host that cannot be reached and those with faults, the demo's cluster is healthy.
HEALTHY = ("--from", DEMO, "-x", "node[1-4]")


def rows(printed):
    """By check, its status and what it says."""
    found = re.findall(r"^(ok|WARN|FAIL|partial) (\w+) *(.*)", printed, re.MULTILINE)
    return {name: (status, said) for status, name, said in found}


def test_plain_run_that_passes_says_what_each_check_found(desk):
    printed = desk.run(*HEALTHY).out
    shown = rows(printed)
    assert list(shown) == [check["name"] for check in desk.check(*HEALTHY).report["checks"] if check["status"] == "pass"]
    assert all(status == "ok" and said for status, said in shown.values()), printed
    assert shown["cpu"][1].startswith("16 cores and 16 threads")
    assert shown["tcp"][1] == "10.77.0.0/24; 2 of 2 pairs tested"
    assert shown["mpi"][1].startswith("Open MPI 4.1.4")
    assert printed.splitlines()[len(shown)].startswith("No problems") and "skipped" not in printed


def test_hosts_that_differ_are_not_said_to_share_a_value(desk):
    printed = desk.run("--from", DEMO, "-x", "node4", "--only", "cpu", "--ignore", "cpu.smt-mismatch").out
    assert re.fullmatch(r"16 cores and 16 threads .* on head,node\[1,3,5\]; 16 cores and 32 threads .* on node2",
                        rows(printed)["cpu"][1])


def test_launch_line_that_passes_gets_only_the_summary(desk):
    desk.write("run", kept.snapshot("current", "program_behind_wrappers.openmpi4"))
    summary, = desk.run("--from", "run").out.splitlines()
    assert summary.startswith("No problems") and "a trial launch of" in summary


def test_findings_are_followed_only_by_the_gaps_and_the_summary(desk):
    gap, summary, advice = desk.run("--from", DEMO).out.split("\n\n")[-1].splitlines()
    assert gap == "partial: 1 of 6 hosts not checked" and summary.startswith("3 errors and 1 warning on 6 hosts")
    assert advice == "Leave out the bad hosts with --write-hostfile FILE."


def test_verbose_report_has_every_check(desk):
    printed = desk.run("--from", DEMO, "-v", "--skip", "limits").out
    assert rows(printed)["cpu"] == ("FAIL", "") and rows(printed)["mpi"][0] == "ok"
    assert "skipped: there are no site checks (site)" in printed and re.search(r"skipped: not selected \(limits", printed)


def test_skipped_check_is_named_if_the_run_is_incomplete_for_it(desk):
    result = desk.run("--local", "--only", "ssh")
    assert result.status == 1 and result.out.startswith("skipped: there is no remote host (ssh)\nIncomplete")


@pytest.mark.parametrize("scheduler, is_advised", [("none", False), ("slurm", True)])
def test_advice_for_slurm_needs_more_than_an_installed_sbatch(desk, scheduler, is_advised):
    snapshot = json.loads(DEMO.read_text())
    snapshot["job"] |= {"has_slurm": True, "scheduler": scheduler}
    desk.write("run", json.dumps(snapshot))
    assert ("For Slurm: sbatch --exclude=node[2-4]" in desk.run("--from", "run").out) == is_advised


def test_image_without_a_baseline_has_no_comparison_to_leave_things_out_of(desk):
    desk.write("image/etc/os-release", 'PRETTY_NAME="Some OS"\n')
    gate = ("--image", "--root", "image", "--only", "system")
    alone = desk.run(*gate, "-v", "--save", "golden")
    assert "in the image" in alone.out and "Left out" not in alone.out
    assert "Left out of the comparison: " in desk.run(*gate, "--baseline", "golden").out
