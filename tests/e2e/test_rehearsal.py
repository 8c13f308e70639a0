"""--rehearse on commands other than sbatch, whose launches get the usual checks and the trial."""
import json
from pathlib import Path

import jsonschema
import pytest

from cluster import HOME, Cluster, launchers, slurm
from scenarios.network_faults import firewall_drop
from support import assert_refused, finding, loud

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())
MARKER = '#include <stdio.h>\nint main(void) { return fopen("/home/mpi/ran", "w") == NULL; }\n'
# Runs a command under a filter that refuses one system call.
WITHOUT_CALL = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char** argv) {
  int is_seccomp = strcmp(argv[1], "seccomp") == 0;
  int call = is_seccomp ? SYS_seccomp : strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_landlock_create_ruleset;
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, call, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_prctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16), BPF_JUMP(BPF_JMP | BPF_JEQ, is_seccomp ? PR_SET_SECCOMP : 999, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {7, code};
  if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 9;
  return execvp(argv[2], argv + 2);
}
"""


@pytest.fixture(scope="module")
def hosts():
    with Cluster(3) as cluster:
        launchers.install_program(cluster)
        cluster.head.write(f"{HOME}/marker", launchers.compile_c(MARKER, "gcc"), 0o755)
        cluster.head.write(f"{HOME}/bin/sort", launchers.compile_c(MARKER, "gcc"), 0o755)
        yield cluster


def rehearse(cluster, body, *options, shell="/bin/bash"):
    cluster.head.write(f"{HOME}/Allrun", f"#!{shell}\n{body.replace('APP', cluster.program)}\n", 0o755)
    cluster.head.path(f"{HOME}/ran").unlink(missing_ok=True)
    result = cluster.check("--rehearse", *options, "--", "./Allrun")
    jsonschema.validate(result.report, SCHEMA)
    assert not cluster.head.path(f"{HOME}/ran").exists()
    return result


def test_launch_in_a_folder_and_with_a_hostfile_that_the_script_makes(hosts):
    result = rehearse(hosts, "mkdir -p case; cd case\ncp APP solver; echo 1 > mesh.in; tail -n 2 ../hosts > nodes\n"
                             "mpirun -np 2 \\\n  --hostfile nodes ./solver mesh.in > log")
    [launch] = result.report["launches"]
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], []), result
    assert launch["command"] == "mpirun -np 2 --hostfile nodes ./solver mesh.in" and "trial" in launch["summary"]
    assert (launch["directory"], launch["file"], launch["line"]) == (f"{HOME}/case", "./Allrun", 4)
    assert not hosts.head.path(f"{HOME}/case").exists()


def test_fault_of_a_host_is_found_through_a_python_driver(cluster):
    launchers.install_program(cluster)
    firewall_drop(cluster)
    cluster.head.write(f"{HOME}/driver.py", f"import subprocess\n\nsubprocess.run({launchers.launch_line(cluster)!r})\n")
    result = cluster.check("--rehearse", "--", "python3", "driver.py")
    assert result.status == 1 and loud(result) == loud(cluster.check("--", *launchers.launch_line(cluster))), result
    assert {(one["file"], one["line"]) for one in result.report["findings"]} == {("driver.py", 3)}


def test_inside_an_allocation(make_cluster):
    cluster = make_cluster(3)
    launchers.install_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    result = rehearse(cluster, "clustercheck --exec -- srun --mpi=pmix APP")
    assert (result.status, loud(result)) == (0, []) and "2 ranks" in result.report["launches"][0]["summary"], result
    cluster.head.write(f"{HOME}/bin/srun", '#!/bin/sh\ntouch ~/ran; exec /usr/bin/srun "$@"\n', 0o755)
    for body in ("PATH=~/bin:$PATH mpirun APP", "SLURM_JOB_ID=9 srun APP"):
        assert "hosts of a launch were not checked" in rehearse(cluster, body).report["unseen"][0]
    assert loud(rehearse(cluster, "APP")) == [("script.no-launcher", [])]


def test_loop_of_like_launches_is_judged_once(hosts):
    result = rehearse(hosts, "for i in $(seq 1000); do\n  mkdir r$i; export SEED=$i\n"
                             "  (cd r$i; mpirun -np 1 APP $i out$i.dat)\ndone")
    assert [(launch["line"], launch["count"]) for launch in result.report["launches"]] == [(4, 1000)]


def test_no_program_of_the_users_runs(hosts):
    result = rehearse(hosts, "./marker; PATH=~/bin:$PATH sort; cp marker python3; ./python3\n/lib64/ld-linux-x86-64.so.2 ./marker"
                             "\nenv nice timeout 9 ./marker; echo ./marker | xargs -I @ sh -c @")
    assert loud(result) == [] and len(result.report["skipped"]) == 5 and "skipped ./marker" in result.report["unseen"][0]


@pytest.mark.parametrize("body, launches", [
    ("PATH=~/.local/bin:$PATH mpirun -np 1 true", ["mpirun.openmpi -np 1 true"]),
    ("clustercheck --exec -- .local/bin/mpirun -np 1 true", ["mpirun.openmpi -np 1 true"]),
    ("PATH=~/.local/bin:$PATH srun -n 1 true", ["srun -n 1 true"]),
    (".local/bin/mpiexec big", [".local/bin/mpiexec big"]), (".local/bin/orterun -n 1 true", []),
    ("PATH=~/.local/tools:$PATH mpirun --host node1,node2 true", ["mpirun --host node1,node2 true"]),
    ("cd .local/tools; PATH=.:$PATH mpirun --host node1 true", ["mpirun --host node1 true"]),
    ("OMPI_MCA_plm_rsh_args='-E ran -v' mpirun --host node1 true", ["mpirun --host node1 true"]),
    ("mpirun --prefix .local --host node1 true", ["mpirun --prefix .local --host node1 true"]),
    ("echo -launcher-exec ~/marker -hosts node1 true > cf; mpirun.mpich -configfile cf", ["mpirun.mpich -configfile cf"]),
    ("OMPI_MCA_orte_launch_agent=~/marker mpirun --host node1 true", ["mpirun --host node1 true"]),
    ("mpirun --mca plm_rsh_agent ./marker --host node1 true", ["mpirun --mca plm_rsh_agent ./marker --host node1 true"]),
])
def test_check_of_a_launch_runs_nothing_that_the_script_has_chosen(hosts, body, launches):
    hosts.head.write(f"{HOME}/.local/bin/mpirun", '#!/bin/sh\ntouch ~/ran; exec mpirun.openmpi "$@"\n', 0o755)
    hosts.head.write(f"{HOME}/.local/bin/mpiexec", "touch ~/ran\n", 0o755)
    for name in ("bin/orterun", "tools/ssh"):
        hosts.head.write(f"{HOME}/.local/{name}", hosts.head.path(f"{HOME}/marker").read_bytes(), 0o755)
    result = rehearse(hosts, body)
    assert loud(result) == [] and [launch["command"] for launch in result.report["launches"]] == launches, result


@pytest.mark.needs("intel")
def test_intel_mpis_script_leads_to_its_real_launcher(make_cluster):
    cluster = make_cluster(3, launcher="intel")
    launchers.install_program(cluster)
    result = rehearse(cluster, " ".join(launchers.launch_line(cluster)))
    [launch] = result.report["launches"]
    assert (result.status, loud(result), launch["line"]) == (0, [], 2) and "3 ranks" in launch["summary"], result


@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/sh", "/bin/bash -ex"])
@pytest.mark.parametrize("line, code", [
    ("cd nowhere", "script.folder-missing"), ("date > out/log", "script.folder-missing"),
    ("nonesuch -x", "script.command-missing"),
    ("./hosts", "script.command-missing"), ("sort < in.dat", "script.file-missing"), ("cp in.dat x", "script.file-missing"),
    ("test -f in.dat || exit 1", "script.file-missing"), ("date > /etc/x", "script.unwritable"),
    ("cp hosts nowhere/", "script.folder-missing"), ("mkdir -p /scrach/mpi", "script.unwritable"),
    (": ${1:?give an input}", "script.ends-early"),
    ("python3 -c 'import nonesuch'", "script.module-missing"), ("mpirun -np 1 ./nonesuch", "mpi.program-missing"),
])
def test_failure_has_its_line(hosts, shell, line, code):
    result = rehearse(hosts, f"date\n\n{line}\ndate", shell=shell)
    assert [one for one, culprits in loud(result)] == [code], result
    assert (finding(result, code)["file"], finding(result, code)["line"]) == ("./Allrun", 4)
    assert "./Allrun:4: " in finding(result, code)["message"]


@pytest.mark.parametrize("body", [
    "./marker; cd made-by-it", "mpirun -np 1 APP; cp result.dat x", "set -e; ./marker > n; mpirun -np $(cat n) true",
    "mpirun -np 1 true > log\nif ! grep -q done log; then\n  nonesuch; mpirun -np 1 ./recover\nfi",
    "mpirun -np 1 true > log\ngrep -q done log && mpirun -np 1 ./nonesuch\ndate",
    "curl -O http://node1/data.tar; tar xf data.tar", "until [ -e flag ]; do sleep 5; done; cd nowhere",
    "python3 -c 'import socket; socket.create_connection((\"10.77.0.11\", 22))'; ./fetched"])
def test_failure_that_may_come_from_the_rehearsal_is_unseen(hosts, body):
    result = rehearse(hosts, body)
    assert (result.status, loud(result)) == (0, []) and result.report["unseen"], result


@pytest.mark.parametrize("body", [
    "cd nowhere || cd /tmp", "rm old.log; mv a.out a.old; ls *.chk; date", "nonesuch 2> /dev/null; date",
    "try() { cd $1; }\ntry nowhere || try /tmp", "cd old && rm x\ndate", "echo a | xargs echo", "cp state state.old; date",
    "mkdir -p w; date > w/case.in; mpirun -np 1 -wdir w APP case.in", "cp APP w; chmod -x w; chmod +x w; mpirun -np 1 ./w",
    "for to in nowhere /tmp; do if cd $to; then break; fi; done", "if ! cp a b; then date; fi",
    "mkdir -p a/b && cd $_ && test $PWD = ~/a/b || nonesuch\n[ -d ../b ]"])
def test_failure_that_the_script_expects_is_none(hosts, body):
    result = rehearse(hosts, body)
    assert (result.status, loud(result), result.report["unseen"]) == (0, [], []), result


@pytest.mark.parametrize("missing", ["Landlock", "seccomp", "ptrace"])
def test_nothing_is_rehearsed_without_all_three(hosts, missing):
    hosts.head.write("/usr/local/bin/without", launchers.compile_c(WITHOUT_CALL, "gcc"), 0o755)
    result = hosts.type(["without", missing, "clustercheck", "--rehearse", "--", "touch", "ran"]).wait()
    assert result.status == 1 and f"nothing was rehearsed, since {missing}" in result.out, result
    assert not hosts.head.path(f"{HOME}/ran").exists()


def test_exec_runs_the_command_once_after_the_rehearsal(hosts):
    hosts.head.write(f"{HOME}/once", "#!/bin/sh\ncd $1 && echo run >> ~/runs; cat ~/runs\n", 0o755)
    assert hosts.run("--exec", "--rehearse", "--", "./once", "nowhere").status == 125
    assert hosts.run("--exec", "--rehearse", "--", "./once", ".").out == "run\n"


def test_reports_and_snapshots_keep_the_findings_and_no_secret(hosts):
    hosts.head.write(f"{HOME}/.env", "DB_PASSWORD=hunter2first\n")
    hosts.head.write(f"{HOME}/token", "hunter2second\n")
    body = ("export API_KEY=hunter2third SAMPLE=patient-4711; . ./.env\ncd '<b>'/$DB_PASSWORD\n"
            "nonesuch --password=hunter2fourth\n"
            "mpirun -np 1 -x ID=$SAMPLE true $API_KEY --token $(cat token)\nsecret=$(rev token)xy\nmpirun -np 1 true $secret")
    reports = [word for kind in ("html", "junit", "nagios", "prometheus") for word in ("--report", f"{kind}=report.{kind}")]
    result = rehearse(hosts, body, "--save", "run.json", *reports)
    again, redacted = hosts.check("--from", "run.json"), hosts.check("--from", "run.json", "--redact")
    assert result.report["findings"] == again.report["findings"] and loud(redacted) == loud(result) != []
    written = result.out + hosts.head.root(f"cat {HOME}/run.json {HOME}/report.*")
    assert not any(secret in written for secret in ("hunter2", "2retnuh", "patient"))
    assert "<b>" not in hosts.head.read(f"{HOME}/report.html")
    assert HOME not in redacted.out
    for read in ("Allrun", "token"):
        assert_refused(hosts.run("--rehearse", "--save", read, "--", "./Allrun"), "would be overwritten")
