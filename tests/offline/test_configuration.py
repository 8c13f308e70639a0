"""Site policy, applied to the kept snapshot of a healthy cluster."""
import subprocess

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept

HEALTHY = kept.snapshot("current", "healthy.openmpi4")


@pytest.fixture
def report_with(tmp_path):
    def judge(configuration, *arguments):
        (tmp_path / "config.toml").write_text(configuration)
        (tmp_path / "config.toml").chmod(0o600)
        ended = subprocess.run([PROGRAM, "--config", tmp_path / "config.toml", "--from", "-", *arguments], input=HEALTHY,
                               capture_output=True)
        return ended.returncode, " ".join(ended.stdout.decode().split())
    return judge


@pytest.mark.parametrize("rule, flaw", [(">= 1,000", "'000' has no sign"), ("> 1, 900000", "'900000' has no sign"),
                                        (">= plenty", "'>= plenty' has no number"), ("> 1, <", "'<' has no number")])
def test_bounds_that_cannot_be_read_blame_the_rule(report_with, rule, flaw):
    status, report = report_with(f'[expect]\nmemory_mib = "{rule}"\n')
    assert status == 1 and "correct the rule" in report and flaw in report and "Leave out" not in report


def test_bounds_that_can_be_read_blame_the_hosts(report_with):
    assert report_with('[expect]\nmemory_mib = "> 1, < 90000000"\n')[0] == 0
    status, report = report_with('[expect]\nmemory_mib = "> 1, < 2"\n')
    assert status == 1 and "correct the hosts" in report


def test_accented_letter_after_a_continued_line(report_with):
    status, report = report_with('[expect]\ngovernor = """tr\\\n   ès vite"""\n')
    assert status == 1 and "expected très vite" in report


@pytest.mark.parametrize("second_reason", ["known", "another"])
def test_waivers_with_one_reason_stay_apart(tmp_path, second_reason):
    (tmp_path / "golden").write_bytes(HEALTHY)
    (tmp_path / "site.toml").write_text('[[waivers]]\nhosts = "node1"\ncode = "baseline.drift"\nreason = "known"\n'
                                        f'[[waivers]]\ncode = "cpu.smt-mismatch"\nreason = "{second_reason}"\n')
    report = kept.replay(kept.snapshot("current", "smt_on_node.openmpi4"), "--config", tmp_path / "site.toml",
                         "--baseline", tmp_path / "golden")
    about_threads = {(one["code"], one["waived"]) for one in report["findings"]
                     if one["subject"] == "threads_per_core" and "node2" in one["hosts"]}
    assert about_threads == {("cpu.smt-mismatch", True), ("baseline.drift", False)}
