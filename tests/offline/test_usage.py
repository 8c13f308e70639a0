"""Host lists, options and launch commands: what is read from them, and what is refused."""
import socket

import pytest

from support import assert_refused, loud, status_of


@pytest.mark.parametrize("content, words", [
    ("", "no hosts"), ("# none\n", "no hosts"), (b"\x7fELF\0\0", "binary"), ("a\nn[1-999999999]\n", "bad:2:"),
    ("-oProxyCommand=touch\n", "not a host name"), ("a;touch${IFS}x\n", "not a host name"), ("-l@a\n", "not a user name"),
    ("a\n\x1b[2Jb\n", "\\x1b"), ("a\n".encode("utf-16"), "UTF-16"),
    ("#!/bin/bash\nsolver\n", "clustercheck --rehearse -- /bin/bash bad"),
    ("#!/bin/bash\n#SBATCH -n 4\n", "clustercheck -- sbatch bad"), ("#!/bin/sh\n#$ -pe mpi 4\n", "clustercheck --exec --"),
    ("Hello from rank 0 of 2\n", "clustercheck --hung")])
def test_bad_hostfile_is_refused_in_one_line(desk, content, words):
    desk.write("bad", content)
    assert_refused(desk.run("--lint", "bad"), words)


@pytest.mark.parametrize("arguments, words", [
    ("missing", "No such file"), ("/dev/zero", "limit"), (".", "directory"), ("", "--help"), ("-w n[1-999999999]", "more than"),
    ("-w a -l -oX", "user name"), ("-w a -x a", "no hosts"), ("hosts --local", "hosts and --local cannot be combined"),
    ("hosts --only nothing", "unknown check"), ("hosts --ignore a.b", "a.b"), ("hosts --timeout 0", "--timeout"),
    ("hosts --save hosts", "overwritten"), ("hosts --report pdf=x", "FORMAT=FILE"), ("hosts --save /no/x", "/no/x"),
    ("--exec hosts", "--exec"), ("-- true", "not a launcher"), ("--explain nothing", "unknown")])
def test_bad_arguments_are_refused_in_one_line(desk, arguments, words):
    desk.write("hosts", "localhost\n")
    assert_refused(desk.run("--lint", *arguments.split()), words)


def test_lint_reads_the_list_and_contacts_nobody(desk):
    result = desk.check("--lint", "-", stdin="\ufeffalice@n[01-02]:4\r\nn03 slots=2 port=2222\r\n")
    assert result.status == 1
    assert result.report["hosts"] == [
        {"name": "n01", "slots": 4, "max_slots": None, "user": "alice", "port": None},
        {"name": "n02", "slots": 4, "max_slots": None, "user": "alice", "port": None},
        {"name": "n03", "slots": 2, "max_slots": None, "user": None, "port": 2222}]
    assert {code for code, _ in loud(result)} == {"hostfile.bom", "hostfile.crlf", "hostfile.wrong-dialect"}
    assert status_of(result, "ssh") == "skipped"


def test_localhost_among_remote_hosts(desk):
    head = socket.gethostname()
    hosts = f"localhost\n{head}\nelsewhere\n"
    assert loud(desk.check("--lint", "--mpi", "mpich", "-", stdin=hosts)) == [("hostfile.localhost", [head])]
    merged = desk.check("--lint", "--mpi", "openmpi4", "-", stdin=hosts)
    assert merged.status == 0
    assert [(host["name"], host["slots"]) for host in merged.report["hosts"]] == [(head, 2), ("elsewhere", None)]


def test_hosts_and_slots_of_each_scheduler(desk):
    desk.write("pbs", "a\na\nb\n")
    desk.write("sge", "a 1 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\na 1 other.q@a UNDEFINED\n")
    for variables in ({"SLURM_JOB_NODELIST": "a,b", "SLURM_TASKS_PER_NODE": "2,1", "SLURM_JOB_CPUS_PER_NODE": "8(x2)"},
                      {"PBS_NODEFILE": "pbs"}, {"LSB_MCPU_HOSTS": "a 2 b 1"}, {"PE_HOSTFILE": "sge"}):
        hosts = desk.check("--lint", env=variables).report["hosts"]
        assert [(host["name"], host["slots"]) for host in hosts] == [("a", 2), ("b", 1)]
    assert_refused(desk.run("--lint", env={"SLURM_JOB_NODELIST": "a[1-"}), "SLURM_JOB_NODELIST")


def test_large_lists_are_refused_or_read_in_bounded_memory(desk):
    desk.write("alike", "".join(f"n.d{number}\n" for number in range(80_000)))
    assert "hostname.same-first-label" in desk.run("--lint", "alike").out
    desk.write("excluding", "a\n" + "^n[2-100000]\n" * 2000)
    assert_refused(desk.type(["sh", "-c", "ulimit -v 300000; clustercheck --lint excluding"]), "more than")


@pytest.mark.parametrize("options", ["", "--lint", "--exec", "--mpi mpich", "--mpi slurm", "--mpi none"])
def test_first_word_that_is_no_launcher_is_refused(desk, options):
    for name in ("marker", "bin/salloc"):
        desk.write(name, f'#!/bin/sh\necho "$0 $*" >> {desk.home}/ran\n', 0o755)
    desk.write("train.py", f"#!/usr/bin/python3\nopen('{desk.home}/ran', 'w')\n", 0o755)
    for line in (f"{desk.home}/marker", "./marker in.dat", "./train.py --epochs 3", "./marker -n 3", "env A=1 ./marker",
                 "sh -c ./marker", "salloc -N 2 ./marker"):
        refusal = desk.check("--only", "cpu", *options.split(), "--", *line.split())
        assert_refused(refusal, "is not a launcher", "clustercheck --exec -- mpirun" if "salloc" in line else "--rehearse")
        assert not (desk.home / "ran").exists(), line


def test_launcher_that_is_slow_to_tell_its_version(desk):
    desk.write("bin/mpirun", desk.read("bin/mpirun").replace("\n", "\nsleep 6\n", 1), 0o755)
    assert desk.check("--local", "--only", "cpu").report["launcher"]["name"] == "openmpi4"
    assert_refused(desk.run("--local", "--only", "cpu", "--timeout", "1"), "--version did not answer", "--timeout")


@pytest.mark.parametrize("typed, meant", [
    ("sbatch job.sh", "-- sbatch job.sh"), ("--rehearse sbatch job.sh", "--rehearse -- sbatch job.sh"),
    ("--rehearse job.sh", "--rehearse -- sbatch job.sh"), ("--rehearse Allrun -x", "--rehearse -- ./Allrun -x"),
    ("--rehearse python3 driver.py", "--rehearse -- python3 driver.py")])
def test_script_without_the_dashes_gets_the_command(desk, typed, meant):
    desk.write("job.sh", "#!/bin/sh\n#SBATCH -n 2\n")
    desk.write("Allrun", "#!/bin/sh\n", 0o755)
    assert_refused(desk.run(*typed.split()), f"type: clustercheck {meant}\n")
