"""Inputs, options and exit statuses."""
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from cluster import HOME
from support import assert_refused, finding, loud, status_of

PROJECT = Path(__file__).parents[2]


def test_bad_input_is_refused_in_one_line(machine):
    for content, words in [("", "no hosts"), ("# none\n", "no hosts"), (b"\x7fELF\0\0", "binary"),
                           ("a\nn[1-999999999]\n", "bad:2:"), ("-oProxyCommand=touch\n", "not a host name"),
                           ("a;touch${IFS}x\n", "not a host name"), ("-l@a\n", "not a user name"),
                           ("a\n\x1b[2Jb\n", "\\x1b"), ("a\n".encode("utf-16"), "UTF-16")]:
        machine.head.write(f"{HOME}/bad", content)
        assert_refused(machine.run("bad"), words)
    for arguments, words in [(["missing"], "No such file"), (["/dev/zero"], "limit"), (["."], "directory"), ([], "--help"),
                             (["-w", "n[1-999999999]"], "more than"), (["-w", "a", "-l", "-oX"], "user name"),
                             (["-w", "a", "-x", "a"], "no hosts"), (["hosts", "--local"], "cannot be combined"),
                             (["hosts", "--only", "nothing"], "unknown check"), (["hosts", "--ignore", "a.b"], "a.b"),
                             (["hosts", "--timeout", "0"], "--timeout"), (["hosts", "--save", "hosts"], "overwritten"),
                             (["hosts", "--report", "pdf=x"], "FORMAT=FILE"), (["hosts", "--save", "/no/x"], "/no/x"),
                             (["--exec", "hosts"], "--exec"), (["--", "true"], "not a launcher"),
                             (["hosts", "--transport", "srun"], "salloc"), (["-w", "n[1-5000]", "--mpi", "none"], "srun"),
                             (["--explain", "nothing"], "unknown")]:
        assert_refused(machine.run(*arguments), words)


def test_lint_reads_the_list_and_contacts_nobody(machine):
    result = machine.check("--lint", "-", stdin="\ufeffalice@n[01-02]:4\r\nn03 slots=2 port=2222\r\n")
    assert result.status == 1
    assert result.report["hosts"] == [
        {"name": "n01", "slots": 4, "max_slots": None, "user": "alice", "port": None},
        {"name": "n02", "slots": 4, "max_slots": None, "user": "alice", "port": None},
        {"name": "n03", "slots": 2, "max_slots": None, "user": None, "port": 2222}]
    assert {code for code, _ in loud(result)} == {"hostfile.bom", "hostfile.crlf", "hostfile.wrong-dialect"}
    assert status_of(result, "ssh") == "skipped"


def test_localhost_among_remote_hosts(machine):
    arguments = dict(stdin="localhost\nhead\nnode1\n")
    assert loud(machine.check("--lint", "--mpi", "mpich", "-", **arguments)) == [("hostfile.localhost", ["head"])]
    merged = machine.check("--lint", "--mpi", "openmpi4", "-", **arguments)
    assert merged.status == 0
    assert [(host["name"], host["slots"]) for host in merged.report["hosts"]] == [("head", 2), ("node1", None)]


def test_alias_of_the_head_that_only_dns_knows_needs_no_login(cluster):
    cluster.head.stop_sshd()
    cluster.serve_names("10.77.0.1 login\n")
    assert loud(cluster.check("-w", "login,node[1-3]")) == []


def test_choosing_hosts_checks_and_threshold(cluster):
    cluster["node2"].stop_sshd()
    assert cluster.check("-w", "node[1-3]", "-x", "node2", "-l", "mpi").report["verdict"] == "pass"
    assert cluster.check("hosts", "--fail-on", "never").status == 0
    for arguments in (["--only", "cpu"], ["--skip", "ssh"], ["--ignore", "ssh.refused"]):
        result = cluster.check("hosts", *arguments)
        assert (result.status, result.report["verdict"], result.report["unchecked_hosts"]) == (1, "incomplete", ["node2"])
    assert finding(cluster.check("hosts", "--only", "cpu"), "probe.login-failed")["hosts"] == ["node2"]
    text = cluster.run("hosts").out
    assert text.startswith("error[ssh.refused]") and text.endswith("sbatch --exclude=node2\n")

    cluster["node2"].start_sshd()
    cluster["node2"].replace("/etc/hosts", "10.77.0.13", "10.77.0.213")
    assert (cluster.run("hosts").status, cluster.run("hosts", "--fail-on", "warning").status) == (0, 1)
    assert cluster.run("hosts", "-q").out == ""
    assert cluster.run("hosts", "--fail-on", "warning", "--ignore", "dns.wrong-address").status == 0


def test_without_a_launcher_only_what_breaks_all_is_an_error(cluster):
    assert loud(cluster.check("hosts", "--mpi", "none")) == []
    cluster["node2"].firewall("tcp dport { 22, 32768-65535 } accept", "reject")
    assert finding(cluster.check("hosts", "--mpi", "none"), "tcp.blocked")["severity"] == "warning"
    cluster["node2"].root("nft insert rule inet test input tcp dport 32768-65535 ct state new reject")
    assert finding(cluster.check("hosts", "--mpi", "none"), "tcp.blocked")["severity"] == "error"


def test_saved_run_is_judged_alike_without_the_network(cluster):
    cluster.add_docker0(running=False)
    line = ["mpirun", "--hostfile", "hosts", "-x", "TOKEN=hunter2", "hostname"]
    live = cluster.check("--save", "run.json", "--", *line, env={"SECRET": "hunter3"})
    assert "hunter" not in cluster.head.read(f"{HOME}/run.json")
    cluster.head.root("ip link set eth0 down")
    again = cluster.check("--from", "run.json")
    assert (again.status, again.report["findings"]) == (1, live.report["findings"])
    assert cluster.check("--from", "run.json", "--mpi", "mpich", "--skip", "hostfile").report["verdict"] == "pass"


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_and_progress_on_a_terminal(make_cluster, variables, coloured):
    cluster = make_cluster(2)
    cluster["node1"].write(f"{HOME}/.bashrc", "sleep 1.5\n")
    ours, theirs = pty.openpty()
    argv = cluster.head.argv(["clustercheck", "hosts"], env={"TERM": "xterm"} | variables)
    assert subprocess.run(argv, stdout=theirs, stderr=theirs).returncode == 0
    shown = os.read(ours, 65536).decode()
    assert "logging in: 1 host to go" in shown
    assert ("\x1b[32mok" in shown) == coloured
    assert cluster.run("hosts").err == ""


def test_every_code_is_explained_emitted_and_tested(machine):
    def codes_in(*patterns):
        text = "".join(file.read_text() for pattern in patterns for file in PROJECT.glob(pattern))
        return set(re.findall(rf"\b(?:{'|'.join(prefixes)})\.[a-z]+(?:-[a-z]+)*\b", text))

    listed = set(re.findall(r"^  (\S+\.\S+)", machine.run("--list-checks", "-v").out, re.MULTILINE))
    prefixes = {code.split(".")[0] for code in listed}
    sources = "".join(file.read_text() for pattern in ("checks/*/*.cpp", "src/*/*.cpp", "launchers/**/*.cpp")
                      for file in PROJECT.glob(pattern))
    assert set(re.findall(rf'"((?:{"|".join(prefixes)})\.[a-z-]+)"', sources)) == listed
    assert listed - codes_in("tests/scenarios/*.py", "tests/e2e/*.py", "tests/unit/*.cpp") == set()
    pages = machine.head.run(f"for code in {' '.join(listed)}; do clustercheck --explain $code | wc -w; done")
    assert pages.status == 0 and min(map(int, pages.out.split())) > 15


def test_manual_and_completion_know_every_option(machine):
    options = set(re.findall(r"--[a-z][a-z-]+", machine.run("--help").out))
    manual = (PROJECT / "docs/clustercheck.1").read_text().replace("\\-", "-")
    assert {option for option in options if option not in manual} == set()
    machine.head.write("/opt/completion", (PROJECT / "scripts/completion.bash").read_text())
    completed = machine.head.run(["bash", "-c", '. /opt/completion; _clustercheck clustercheck -- x; echo "${COMPREPLY[*]}"'])
    assert set(completed.out.split()) == options
