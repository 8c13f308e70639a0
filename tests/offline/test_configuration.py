"""Site policy: how its file is read, and what it does to kept snapshots."""
import subprocess

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept
from support import assert_refused, finding

HEALTHY = kept.snapshot("current", "healthy.openmpi4")
HERE = ["--local", "--only", "cpu"]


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


def test_waived_hosts_leave_the_message_and_the_fix(desk):
    desk.write("run", kept.snapshot("current", "two_firewalls_on_two_networks.openmpi4"))
    desk.write("site.toml", '[[waivers]]\ncode = "tcp.blocked"\nhosts = "node1"\nreason = "known"')
    rest = next(one for one in desk.check("--from", "run", "--config", "site.toml").report["findings"] if not one["waived"])
    assert rest["hosts"] == ["node3"] and "node3" in rest["fix"] and "node1" not in rest["fix"]
    assert "1" not in rest["message"].replace("eth1", "")


def test_expected_value_that_no_host_reports_does_not_pass(desk):
    desk.write("run", HEALTHY)
    desk.write("site.toml", '[expect]\n"mtu.10.77.0.0/24" = 1500\n"mtu.10.77.0.0" = 1500\n')
    assert finding(desk.check("--from", "run", "--config", "site.toml"), "policy.unexpected-value")["subject"] == "mtu.10.77.0.0"


@pytest.mark.parametrize("content, words", [
    ("[defaults]\n\ntimeuot = 3\n", ["site.toml:3"]), ("[defaults]\ntimeout = 'soon'\n", ["site.toml:2"]),
    ("schema = 2\n", ["newer"]), ("[classes.a\n", ["site.toml:1"]),
    ("schema = 1\n[.expect]\n", ["site.toml:2", "expected bare key"]), ("schema = 1\n\ufefb", ["site.toml:2", "outside ASCII"]),
    pytest.param("# a.b\n" + '"a,".' * 200_000 + "a = 1\n", ["site.toml:2", "dotted parts"], id="endless key")])
def test_unsound_configuration_is_refused(desk, content, words):
    desk.write("site.toml", content)
    assert_refused(desk.run(*HERE, "--config", "site.toml"), *words)


def test_letters_outside_ascii_are_read_in_quotes_and_comments(desk):
    desk.write("site.toml", '\ufeff# é\n[[waivers]]\ncode = "tcp.blocked"\nreason = """a "b\ncafé"""" # é\n')
    assert desk.run(*HERE, "--config", "site.toml").status == 0


def test_configuration_must_be_trusted(desk):
    desk.write("site.toml", "", 0o666)
    assert_refused(desk.run(*HERE, "--config", "site.toml"), "others can write")
    for name in ("config.toml", "clustercheck/config.toml"):
        desk.write(name, "broken")
    assert desk.run(*HERE, env={"XDG_CONFIG_HOME": "."}).status == 0
