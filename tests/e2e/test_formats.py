"""Every format, read by its real consumer, from a run in which a host says hostile things."""
import html.parser
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from cluster import HOME, Cluster

DOCS = Path(__file__).parents[2] / "docs"
HOSTILE = b"<script>alert(1)</script> ]]> &amp; \"q\" \\ | 'x'=1 \x1b[2J \x07 \xff \xc2\x9b \xe2\x80\xae $(touch /tmp/x)"
FORMATS = ["text", "json", "junit", "nagios", "prometheus", "html"]


@pytest.fixture(scope="module")
def reports():
    with Cluster(5) as cluster:
        cluster.head.write("/opt/site/say", "#!/bin/sh\ntest ! -e /etc/say || { cat /etc/say; exit 1; }\n", 0o755)
        cluster["node1"].write("/etc/say", HOSTILE)
        cluster["node1"].write("/etc/os-release", b"PRETTY_NAME=" + HOSTILE)
        cluster["node2"].firewall("tcp dport 22 accept", "reject")
        cluster["node3"].root(["/usr/bin/python3", "-c", r"import socket; socket.sethostname(b'a<b>\x1b[1m\";$(x)')"])
        cluster["node4"].write("/etc/banner", HOSTILE)
        cluster["node4"].start_sshd("Banner /etc/banner", "ForceCommand cat /etc/banner")
        result = cluster.run("hosts", "-v", "--checks-dir", "/opt/site", "--save", "snapshot",
                             *(f"--report={name}={name}" for name in FORMATS))
        assert result.status == 1
        files = {name: cluster.head.path(f"{HOME}/{name}").read_bytes().decode() for name in [*FORMATS, "snapshot"]}
        assert files["text"] == result.out
        statuses = [cluster.run(*arguments, "--format", "nagios") for arguments in
                    (["--local"], ["-w", "node1,head"], ["hosts"], ["missing"], ["--no-such-option"])]
        return files | {"statuses": statuses}


@pytest.mark.parametrize("name", FORMATS)
def test_no_control_character_gets_through(reports, name):
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", reports[name])


@pytest.mark.parametrize("name, schema", [("json", "report"), ("snapshot", "snapshot")])
def test_schemas(reports, name, schema):
    validator = jsonschema.Draft202012Validator(json.loads((DOCS / f"{schema}.schema.json").read_text()))
    document = json.loads(reports[name])
    validator.validate(document)
    assert not validator.is_valid(document | {"schema": 2})


def test_junit(reports):
    suites = ElementTree.fromstring(reports["junit"])
    cases = [(case.get("classname"), case.get("name")) for case in suites.iter("testcase")]
    assert len(cases) == len(set(cases)) == int(suites.get("tests"))
    for element, attribute in [("failure", "failures"), ("error", "errors"), ("skipped", "skipped")]:
        assert len(list(suites.iter(element))) == int(suites.get(attribute))
    assert any("<script>alert(1)</script> ]]>" in failure.get("message") for failure in suites.iter("failure"))


def test_prometheus(reports):
    subprocess.run(["promtool", "check", "metrics"], input=reports["prometheus"], text=True, check=True)
    assert 'clustercheck_host_findings{host="node2",severity="error"} 1\n' in reports["prometheus"]
    assert 'clustercheck_verdict{verdict="pass"} 0\n' in reports["prometheus"]


def test_nagios(reports):
    assert reports["nagios"].count("|") == 1 and len(reports["nagios"].split("|")[0]) <= 81
    assert [(result.status, result.out.split(":")[0]) for result in reports["statuses"]] == [
        (0, "CLUSTERCHECK OK"), (1, "CLUSTERCHECK WARNING"), (2, "CLUSTERCHECK CRITICAL"),
        (3, "CLUSTERCHECK UNKNOWN"), (3, "CLUSTERCHECK UNKNOWN")]


def test_html(reports):
    class Page(html.parser.HTMLParser):
        tags, attributes, words = set(), set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)
            self.attributes.update(name for name, _ in attributes)

        def handle_data(self, data):
            self.words += data

    page = Page()
    page.feed(reports["html"])
    assert not page.tags & {"script", "b", "link", "img"} and not page.attributes & {"src", "href"}
    assert all(words in page.words for words in ("<script>alert(1)</script>", "10.77.0.0/24 (eth0)", "0 of 3"))
