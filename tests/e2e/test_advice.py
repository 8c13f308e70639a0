"""Faults whose likeliest advice is wrong. Each test follows the advice, and holds it against the real launch."""
import os
import re
import shlex

import pytest

from cluster import HOME, hardware, launchers
from real_launches import APP, assert_breaks, assert_runs, check, really_launch, with_program
from support import assert_refused, finding, loud

LINE = f"mpirun --hostfile hosts -n 3 --mca pml ob1 --mca btl tcp,self {APP}"


@pytest.fixture
def cluster(make_cluster):
    return with_program(make_cluster(3))


def test_environment_breaks_ssh(cluster):
    for host in cluster.hosts:
        host.write("/opt/env/lib/libcrypto.so.3", launchers.compile_c("int nothing;", "cc", "-shared", "-fPIC"))
    cluster.env["LD_LIBRARY_PATH"] = "/opt/env/lib"
    result = assert_breaks(cluster, LINE, 3, "probe.broken-tool", "LD_LIBRARY_PATH")
    assert loud(result) == [("probe.broken-tool", ["head"])]


def test_launcher_of_another_version_than_the_program(make_cluster):
    cluster = make_cluster(3, "openmpi5")
    launchers.install_program(cluster, launchers.alltoall("openmpi4"))
    assert not really_launch(cluster, LINE, 3, 6)[0]
    result = check(cluster, LINE, "--timeout", "4")
    found = finding(result, "trial.libraries-differ")
    assert (result.status, found["severity"]) == (1, "error") and "firewall" not in result.out
    loaded = {one["label"]: one["text"] for one in found["details"][:2]}
    assert {hosts: path.startswith(cluster.launcher.prefix) for hosts, path in loaded.items()} == {
        "head": False, "node[1-2]": True}
    assert really_launch(cluster, result.report["suggested"]["command"], 3, 40)[0]


@pytest.mark.parametrize("rebuilt_on, stale", [(["head"], ["node1", "node2"]), (["head", "node1"], ["node2"])])
def test_stale_copies_are_named(cluster, rebuilt_on, stale):
    for host in cluster.hosts:
        os.utime(host.path(APP), (1e9, 1e9))
    for name in rebuilt_on:
        cluster[name].write(APP, launchers.alltoall("openmpi4", "-O2"), 0o755)
    assert [hosts for _, hosts in loud(check(cluster, LINE))] == [stale]


def test_key_with_a_passphrase(cluster):
    assert cluster.head.run(["ssh-keygen", "-p", "-N", "open sesame", "-f", ".ssh/id_ed25519"]).status == 0
    cluster.head.write(f"{HOME}/.ssh/id_ed25519.pub", cluster.head.read("/run/user_key.pub"))
    result = assert_breaks(cluster, LINE, 3, "ssh.locked-key")
    fix = finding(result, "ssh.locked-key")["fix"]
    assert "ssh-copy-id" not in fix
    cluster.head.write(f"{HOME}/ask", "#!/bin/sh\necho open sesame\n", 0o755)
    cluster.env |= {"SSH_ASKPASS": f"{HOME}/ask", "SSH_ASKPASS_REQUIRE": "force"}
    cured = cluster.type(["bash", "-c", f"{re.search(r'eval .*', fix)[0]}; {LINE}; ssh-agent -k"]).wait()
    assert "all 3 ranks exchanged data" in cured.out, (fix, cured)


def test_option_after_the_program(cluster):
    hardware.set_cpu(cluster.head, cores=2)
    result = assert_breaks(cluster, f"mpirun -np 3 {APP} --hostfile hosts", 3, "mpi.option-after-program")
    _, command = finding(result, "mpi.option-after-program")["fix"].split("before the program: ")
    assert "oversubscribe" not in result.out and really_launch(cluster, command, 3, 40)[0]


def test_option_that_may_be_the_programs_own(cluster):
    assert_runs(cluster, f"{LINE} --hostfile hosts -n 5", 3)


def test_script_with_a_syntax_error_and_a_folder(cluster):
    cluster.head.write(f"{HOME}/solver.py", "print('a'\n")
    result = assert_breaks(cluster, "mpirun --hostfile hosts -n 3 python3 solver.py", 3, "mpi.syntax-error")
    assert "line 1" in str(finding(result, "mpi.syntax-error"))
    result = check(cluster, "mpirun --hostfile hosts -n 3 /opt/app")
    assert result.status == 1 and "is a folder" in result.out and "chmod" not in result.out


def test_misspelt_slots_keep_their_count(cluster):
    cluster.head.write(f"{HOME}/hosts", "head slots=1\nnode1 slot=2\n")
    assert "node1 slots=2" in cluster.run("hosts").out
    cluster.run("hosts", "--write-hostfile", "mended")
    assert really_launch(cluster, LINE.replace(" hosts", " mended"), 3, 40)[0]


def test_docker0_and_a_firewall_at_once(make_cluster):
    cluster = with_program(make_cluster(4))
    cluster.add_docker0(running=True)
    cluster["node2"].firewall("tcp dport 22 accept", "meta l4proto tcp reject with tcp reset")
    assert "--mca btl_tcp_if_include 10.77.0.0/24" in finding(cluster.check(), "tcp.duplicate-address")["fix"]
    suggested = check(cluster, LINE.replace("-n 3", "-n 4"), "--write-hostfile", "passed").report["suggested"]
    assert suggested["tried"] and really_launch(cluster, suggested["command"], 3, 40)[0]


def test_names_that_are_one_slip_from_existing_ones(cluster):
    assert cluster.head.run("mkdir results; touch mesh.dat run1.log").status == 0
    result = check(cluster, f"{LINE} mesh.dta result/out.h5")
    assert result.status == 0 and {code for code, _ in loud(result)} == {"paths.misspelt"}
    assert "mesh.dat" in result.out and "results" in result.out
    assert loud(check(cluster, f"{LINE} mesh.dat results/out.h5 run2.log mesh.out")) == []


@pytest.mark.parametrize("launcher, line, cure", [
    ("openmpi4", "mpirun -hosts node1,node2 -n 2", "node1,node2"), ("openmpi4", "mpirun -f hosts -ppn 1 -n 3", "hostfile hosts"),
    ("mpich", "mpirun -f hosts -x SOLVER=fast -n 3", "SOLVER")])
def test_option_of_another_launcher_is_translated(make_cluster, launcher, line, cure):
    cluster = with_program(make_cluster(3, launcher))
    assert_breaks(cluster, f"{line} {APP}", int(line[-1]), "trial.failed", cure)


def test_flux_is_not_supported(machine):
    machine.env["FLUX_URI"] = "local:///tmp/flux/local"
    to_type = 'clustercheck -w "$(flux getattr hostlist)"'
    assert_refused(machine.run(), "Flux", to_type)
    assert_refused(machine.run("--", *shlex.split("flux run -n 4 hostname")), "Flux", to_type)
    assert to_type in machine.check("--", "mpirun", "-n", "1", "hostname").report["unseen"][0]


@pytest.mark.parametrize("variables, words", [({"PBS_JOBID": "7.server", "PBS_NODEFILE": f"{HOME}/nodes"}, "pbsdsh"),
                                              ({"LSB_JOBID": "7", "LSB_MCPU_HOSTS": "head 1 node1 1"}, "blaunch")])
def test_scheduler_that_cannot_carry_the_probes(make_cluster, variables, words):
    cluster = make_cluster(2, "intel")
    cluster.head.write(f"{HOME}/nodes", "head\nnode1\n")
    cluster["node1"].stop_sshd()
    cluster.env |= variables
    result = cluster.run()
    assert result.status == 1 and words in result.out and "needs ssh" in " ".join(result.out.split()), result
    assert_refused(cluster.run("--", words, "hostname"), "does not support")


@pytest.mark.parametrize("launcher, options, line", [
    ("openmpi4", [], "mpirun --default-hostfile none -n 1"), ("mpich", [], "mpirun -f hosts -n all"),
    ("openmpi4", ["--program", APP], "./prepare.sh mpirun --hostfile made -n 1")])
def test_line_that_only_looks_sure_to_fail_is_launched(make_cluster, launcher, options, line):
    cluster = with_program(make_cluster(2, launcher))
    cluster.head.write(f"{HOME}/prepare.sh", '#!/bin/sh\necho node1 >made; exec "$@"\n', 0o755)
    assert "ranks exchanged data" in cluster.run(*options, "--exec", "--", *line.split(), APP).out
