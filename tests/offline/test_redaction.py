"""A redacted snapshot names nothing of the site, and is judged as the real one."""
import json
import re
import subprocess

import pytest

from cluster.cluster import PROGRAM
from scenarios import kept

NAMES = list(kept.newest_folders())
SECRETS = re.compile(r"(?<!i)node\[?\d|\b10\.77\.0\.|/home/mpi|\bmpi@|\bRies|Euler|\.test\b|198\.51\.100", re.IGNORECASE)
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
    real = kept.newest(name)
    report = kept.replay(real, "--redact", "--save", tmp_path / "run", "--report", f"html={tmp_path}/page")
    saved = (tmp_path / "run").read_bytes()
    assert by_position(report) == by_position(kept.replay(saved)) == by_position(kept.replay(real))
    shown = json.dumps(report) + saved.decode() + (tmp_path / "page").read_text()
    assert SECRETS.findall(shown) == [] and set(FINGERPRINT.findall(shown)).isdisjoint(FINGERPRINT.findall(real.decode()))
    assert '"user":"mpi"' not in shown and '"head"' not in shown


@pytest.mark.parametrize("name, host, word", [
    *(("healthy.openmpi4", "node2", word) for word in "daemon tmp home shm work0 mpi cpu none ssh nfs".split()),
    ("tmp_full.mpich", "node2", "tmp"), ("orted_not_in_path.openmpi4", "node2", "daemon"),
    ("second_nets_unrouted.mpich", "node2", "ch4"), ("healthy.mpich", "node2", "mpich"),
    *(("stale_hosts_head.intel", "head", word) for word in ("slurm", "intel", "mpi.acme.org"))])
def test_a_host_may_be_called_like_one_of_our_words(name, host, word, tmp_path):
    real = re.sub(rf"\b{host}\b".encode(), word.encode(), kept.snapshot("current", name))
    report = kept.replay(real, "--redact", "--save", tmp_path / "run")
    assert by_position(report) == by_position(kept.replay(real))
    job = json.loads((tmp_path / "run").read_text())["job"]
    names = [host["name"] for host in job["hosts"]] + [job["launcher"].get("facts", {}).get("reverse-name", "host")]
    assert all(name.startswith("host") for name in names), names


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
        ended = run(kept.newest(NAMES[0]), "--redact", option, tmp_path / "file")
        assert ended.returncode == 2 and b"real names" in ended.stderr and not (tmp_path / "file").exists()


def saved_with(tmp_path, change, *options):
    snapshot = json.loads(kept.snapshot("current", "both_interface_names_included.openmpi4"))
    change(snapshot["job"])
    run(json.dumps(snapshot).encode(), "--save", tmp_path / "run", *options)
    return json.loads((tmp_path / "run").read_text())["job"]


@pytest.mark.parametrize("said, secret, rest", [
    ("connect to fd00:77::12: Connection refused", "fd00:77::12", ": Connection refused"),
    ("connect to fd00:77::12:failed", "fd00:77::12", ":failed"),
    ("at 2001:db8:1:2:3:4:5:6:8080", "2001:db8:1:2:3:4:5:6", ":8080"),
    ("link 52:54:00:AB:cd:01 is down", "52:54:00:AB:cd:01", " is down"), ("52-54-00-ab-cd-01: down", "52-54-00-ab", ": down"),
    ("peer 10.77.0.12.1024 closed", "10.77.0.12", ".1024 closed"), ("mpirun -H10.77.0.12 x", "10.77.0.12", " x"),
    ("srun -wnode2 x", "node2", "-whost3 x"), ("srun '-wnode[1-2]'", "node", "-whost[2-3]'"),
    ("mpirun -Hnode1,node2", "node", "-Hhost2,host3"),
    ("an option in /home/alice/proj/app.conf is quoted", "alice", "/proj/app.conf is quoted")])
def test_free_text(tmp_path, said, secret, rest):
    job = saved_with(tmp_path, lambda job: job["trials"][0].update(obstacle=said), "--redact")
    assert secret not in job["trials"][0]["obstacle"] and job["trials"][0]["obstacle"].endswith(rest)


@pytest.mark.parametrize("options", [[], ["--redact"]])
def test_values_of_other_parameters_are_not_saved(tmp_path, options):
    words = "--mca my_token hunter2 --prtemca=other hunter3 -genv KEY hunter4".split()
    argv = saved_with(tmp_path, lambda job: job["launch"]["argv"].extend(words), *options)["launch"]["argv"]
    assert "hunter" not in str(argv) and {"my_token", "btl_tcp_if_include"} <= set(argv)
