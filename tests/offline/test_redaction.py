"""A redacted snapshot names nothing of the site, and is judged as the real one."""
import json
import re
import subprocess

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept

NAMES = sorted(kept.expectations("current"))
SECRETS = re.compile(r"node\[?\d|\b10\.77\.0\.|/home/mpi|\bmpi@|\bRies|Euler|\.test\b|198\.51\.100", re.IGNORECASE)
FINGERPRINT = re.compile(r"SHA256:[\w+/]{43}")


def run(content, *arguments):
    return subprocess.run([PROGRAM, "--config", "/dev/null", "--from", "-", *map(str, arguments)], input=content,
                          capture_output=True)


def by_position(report):
    """With each host as its place in the list."""
    places = {host["name"]: place for place, host in enumerate(report["hosts"])}
    findings = [(one["code"], one["severity"], one["waived"], [places.get(host, -1) for host in one["hosts"]])
                for one in report["findings"]]
    return report["verdict"], report["suggested"]["tried"], sorted(findings)


@pytest.mark.parametrize("name", NAMES)
def test_same_findings_and_no_names(name, tmp_path):
    real = kept.snapshot("current", name)
    report = kept.replay(real, "--redact", "--save", tmp_path / "run", "--report", f"html={tmp_path}/page")
    saved = (tmp_path / "run").read_bytes()
    assert by_position(report) == by_position(kept.replay(saved)) == by_position(kept.replay(real))
    shown = json.dumps(report) + saved.decode() + (tmp_path / "page").read_text()
    assert SECRETS.findall(shown) == [] and set(FINGERPRINT.findall(shown)).isdisjoint(FINGERPRINT.findall(real.decode()))
    assert '"user":"mpi"' not in shown and '"head"' not in shown


def test_policy_and_baseline_go_by_the_real_names(tmp_path):
    real = kept.snapshot("current", "firewall_reject.openmpi4")
    (tmp_path / "golden").write_bytes(kept.snapshot("current", "healthy.openmpi4"))
    (tmp_path / "site.toml").write_text('[expect]\n"mtu.10.77.0.0/24" = 9000\n'
                                        '[[waivers]]\ncode = "tcp.blocked"\nhosts = "node2"\nreason = "node2 is in repair"\n')
    options = ["--config", tmp_path / "site.toml", "--baseline", tmp_path / "golden", "--reference", "node1"]
    report = kept.replay(real, "--redact", *options)
    assert by_position(report) == by_position(kept.replay(real, *options)) and SECRETS.findall(json.dumps(report)) == []
    assert "host3 is in repair" in json.dumps(report)


def test_outputs_that_need_real_names_are_refused(tmp_path):
    for option in ("--state", "--write-hostfile", "--write-fixes"):
        ended = run(kept.snapshot("current", NAMES[0]), "--redact", option, tmp_path / "file")
        assert ended.returncode == 2 and b"real names" in ended.stderr and not (tmp_path / "file").exists()
