"""A cluster whose hosts say hostile things, and what each format, read as its consumer would, must make of them."""
import html.parser
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema

from support import loud

DOCS = Path(__file__).parents[2] / "docs"
HOSTILE = b"<script>alert(1)</script> ]]> &amp; \"q\" \\ | 'x'=1 \x1b[2J \x07 \xff \xc2\x9b \xe2\x80\xae $(touch /tmp/x)"
ARGUMENTS = ["hosts", "--checks-dir", "/opt/site"]


def plant(cluster):
    cluster.head.write("/opt/site/say", "#!/bin/sh\ntest ! -e /etc/say || { cat /etc/say; exit 1; }\n", 0o755)
    cluster["node1"].write("/etc/say", HOSTILE)
    cluster["node1"].write("/etc/os-release", b"PRETTY_NAME=" + HOSTILE)
    cluster["node2"].firewall("tcp dport 22 accept", "reject")
    cluster["node3"].root(["/usr/bin/python3", "-c", r"import socket; socket.sethostname(b'a<b>\x1b[1m\";$(x)')"])
    cluster["node4"].write("/etc/banner", HOSTILE)
    cluster["node4"].start_sshd("Banner /etc/banner", "ForceCommand cat /etc/banner")


def verify(result):
    planted = [("dns.unresolvable", ["node3"]), ("site.failed", ["node1"]), ("ssh.failed", ["node4"]),
               ("system.os-mismatch", ["node1"]), ("tcp.blocked", ["node2"])]
    assert (result.status, sorted(loud(result))) == (1, planted), loud(result)


def verify_schema(name, text):
    validator = jsonschema.Draft202012Validator(json.loads((DOCS / f"{name}.schema.json").read_text()))
    validator.validate(json.loads(text))
    assert not validator.is_valid(json.loads(text) | {"schema": 2})


def verify_text(text):
    assert "<script>alert(1)</script>" in text


def verify_json(text):
    verify_schema("report", text)


def verify_junit(text):
    suites = ElementTree.fromstring(text)
    cases = [(case.get("classname"), case.get("name")) for case in suites.iter("testcase")]
    assert len(cases) == len(set(cases)) == int(suites.get("tests"))
    for element, attribute in [("failure", "failures"), ("error", "errors"), ("skipped", "skipped")]:
        assert len(list(suites.iter(element))) == int(suites.get(attribute))
    assert any("<script>alert(1)</script> ]]>" in failure.get("message") for failure in suites.iter("failure"))


def verify_nagios(text):
    assert text.count("|") == 1 and len(text.split("|")[0]) <= 81


def verify_prometheus(text):
    assert 'clustercheck_host_findings{host="node2",severity="error"} 1\n' in text
    assert 'clustercheck_verdict{verdict="pass"} 0\n' in text


def verify_html(text):
    class Page(html.parser.HTMLParser):
        tags, attributes, words = set(), set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)
            self.attributes.update(name for name, _ in attributes)

        def handle_data(self, data):
            self.words += data

    page = Page()
    page.feed(text)
    assert not page.tags & {"script", "b", "link", "img"} and not page.attributes & {"src", "href"}
    assert all(words in page.words for words in ("<script>alert(1)</script>", "10.77.0.0/24 (eth0)", "0 of 3"))


FORMATS = {"text": verify_text, "json": verify_json, "junit": verify_junit, "nagios": verify_nagios,
           "prometheus": verify_prometheus, "html": verify_html}


def verify_format(name, text):
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text), f"a control character got into {name}"
    FORMATS[name](text)
