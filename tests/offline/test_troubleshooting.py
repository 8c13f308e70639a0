"""The findings that docs/troubleshooting.md and the other pages show are those that the program prints."""
import re
import subprocess

import pytest

from cluster.cluster import PROGRAM
from cluster.launchers import LAUNCHERS
from scenarios import SCENARIOS, kept
from tools.troubleshooting import OTHER_FAULTS, PAGE, examples

TEXT = PAGE.read_text()
EXAMPLES = [example for page in sorted(PAGE.parent.glob("*.md")) for example in examples(page.read_text())]


def clustercheck(*arguments, content=b""):
    """Without variables, since Python's readline may set COLUMNS."""
    return subprocess.run([PROGRAM, "--config", "/dev/null", *arguments], input=content, capture_output=True,
                          env={}).stdout.decode()


def findings_in(lines):
    """The headlines and their details, without what differs between runs: keys, ports, folders and the launcher's words."""
    blocks = re.findall(r"^(?:error|warning)\[.*(?:\n  .*)*", "\n".join(lines), re.MULTILINE)
    varying = r"SHA256:\S+|(?<=port )\d{4,5}|/home/mpi/(?=hosts)|\n  launcher .*|\n  \w+ +\[\w+:\d+\].*"
    return [re.sub(varying, "", block) for block in blocks]


WITH_FINDINGS = [example for example in EXAMPLES if findings_in(example.output)]


def test_every_finding_on_the_page_is_in_a_marked_block():
    shown = [finding for example in examples(TEXT) for finding in findings_in(example.output)]
    assert shown and shown == findings_in(TEXT.splitlines())


def test_every_fault_can_be_planted_again():
    for example in EXAMPLES:
        launchers = LAUNCHERS if example.fault in OTHER_FAULTS else SCENARIOS[example.fault].demands
        assert example.launcher in launchers, example.case


@pytest.mark.parametrize("example", [one for one in WITH_FINDINGS if one.fault in SCENARIOS], ids=lambda one: one.case)
def test_kept_snapshot_gives_the_findings_that_are_shown(example):
    printed = findings_in(clustercheck("--from", "-", content=kept.snapshot("current", example.case)).splitlines())
    for shown in findings_in(example.output):
        assert any(finding.startswith(shown) for finding in printed), "\n".join([shown, "is now:", *printed])


def test_faults_without_a_kept_snapshot_show_codes_that_exist():
    codes = {code for example in WITH_FINDINGS for code in re.findall(r"^\w+\[(.*?)\]", "\n".join(findings_in(example.output)))}
    assert codes <= set(clustercheck("--list-checks", "-v").split())


def test_every_message_in_the_index_is_in_a_section_that_it_links_to():
    sections = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"): body
                for title, body in re.findall(r"^##+ (.*)\n((?:(?!##).*\n)*)", TEXT, re.MULTILINE)}
    assert set(re.findall(r"\]\(#(.*?)\)", TEXT)) <= set(sections)
    for row in re.findall(r"^\|.*`.*\]\(#.*", TEXT, re.MULTILINE):
        linked = "".join(sections[anchor] for anchor in re.findall(r"\]\(#(.*?)\)", row))
        for message in re.findall(r"`(.*?)`", row):
            assert message in linked


ROWS = re.findall(r"^\|.*`.*\]\(#.*", TEXT, re.MULTILINE)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: re.search(r"`(.*?)`", row)[1])
def test_explain_gives_the_sections_of_each_message(row):
    titles = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"): title
              for title in re.findall(r"^##+ (.*)", TEXT, re.MULTILINE)}
    for message in re.findall(r"`(.*?)`", row):
        shown = clustercheck("--explain", f"[node7:0815] {message} (17)")
        assert {titles[anchor] for anchor in re.findall(r"\]\(#(.*?)\)", row)} <= set(shown.splitlines())
        assert not re.search(r"<!--|```|\]\(", shown)


def test_explain_takes_a_message_however_it_is_pasted():
    whole = clustercheck("--explain", "ORTE was unable to reliably start one or more daemons")
    framed = "-" * 70 + "\r\nORTE was unable to reliably\r\n  start one or more daemons.\r\n"
    assert "A launcher starts a daemon on each node" in whole and "\n  $ mpirun -n 4" in whole
    assert whole == clustercheck("--explain", framed) == clustercheck("--explain", "-", content=framed.encode())
    assert whole == clustercheck("--explain", *"orte was unable to reliably".split())
    assert clustercheck("--explain", "the moon is made of cheese") == ""
