"""Findings decide first, bad usage is refused at once, and no output costs the user a file."""
import os

import pytest

from cluster import HOME, hardware, launchers
from support import assert_refused, finding, loud, status_of

ECHO = ["--", "mpirun", "--hostfile", "hosts", "echo", "launched"]


@pytest.fixture
def pair(make_cluster):
    return make_cluster(2)


def test_full_disk_neither_hides_findings_nor_launches(cluster):
    cluster["node2"].stop_sshd()
    cluster.head.root("mkdir /full; mount -t tmpfs -o size=4k,mode=1777 none /full; cat /dev/zero > /full/filler || true")
    for output in (["--report", "json=/full/a"], ["--save", "/full/a"], ["--state", "/full/a"], ["--write-fixes", "/full/a"]):
        result = cluster.run("--exec", "--skip", "trial", *output, *ECHO)
        assert (result.status, result.out) == (125, "") and "ssh.refused" in result.err and "cannot write" in result.err
    assert cluster.run("hosts", "--save", "/full/a").status == 1
    healthy = cluster.run("hosts", "-x", "node2", "--save", "/full/a")
    assert healthy.status == 2 and "No problems" in healthy.out


def test_bad_usage_never_launches_and_contacts_nobody(pair):
    for mistake in (["--baseline", "typo.json"], ["--checks-dir", "typo"], ["--reference", "nod1"], ["--timeout", "nan"],
                    ["--deadline", "NaN"], ["-x", "node[1-"], ["--ssh", "typo"]):
        assert_refused(pair.run("--exec", *mistake, *ECHO))
    for option in ("baseline", "checks-dir", "config", "save", "state", "write-hostfile", "write-fixes", "probe", "from"):
        assert_refused(pair.run("hosts", f"--{option}", ""), option, "empty")
    assert "Accepted" not in pair["node1"].read("/run/sshd.log")


def test_exec_launches_although_nobody_reads_its_report(pair):
    result = pair.head.run("mkfifo gone; (true < gone) & exec 3> gone; wait; clustercheck --exec --skip trial "
                           + " ".join(ECHO) + " 2>&3")
    assert (result.status, result.out) == (0, "launched\n" * 2)


def test_no_output_replaces_an_input_under_any_name(pair):
    launchers.install_program(pair)
    assert pair.head.run(f"ln hosts hard; ln -s hosts soft; cp {pair.program} app; clustercheck hosts --save g").status == 0
    before = pair.head.run("cksum hosts g app").out
    line = ["--", "mpirun", "--hostfile", "hosts", "./app"]
    for arguments in (["--save", "hosts", *line], ["--report", "json=hard", *line], ["--write-fixes", "./soft", "hosts"],
                      ["--write-hostfile", "app", *line], ["hosts", "--baseline", "g", "--write-hostfile", "g"],
                      ["--from", "g", "--save", "g"], ["hosts", "--save", ".ssh/known_hosts"]):
        assert_refused(pair.run(*arguments), "would be overwritten")
    assert_refused(pair.run("hosts", "--save", "new", "--report", "json=./new"), "two outputs")
    assert pair.head.run("cksum hosts g app").out == before
    assert pair.run("hosts", "--baseline", "g", "--save", "g", "--write-hostfile", "hosts").status == 0


def test_run_on_fewer_hosts_does_not_replace_the_baseline(cluster):
    assert cluster.run("hosts", "--save", "g").status == 0
    before = cluster.head.read(f"{HOME}/g")
    fewer = cluster.run("-w", "node1", "--baseline", "g", "--save", "g")
    assert "g was left as it is, because it would lose node[2-3]" in fewer.err and cluster.head.read(f"{HOME}/g") == before
    on_purpose = cluster.run("-w", "head,node1", "-x", "node[2-3]", "--baseline", "g", "--save", "g")
    assert (on_purpose.status, on_purpose.err) == (0, "") and cluster.head.read(f"{HOME}/g") != before


def test_incomplete_run_shrinks_neither_list_nor_baseline(cluster):
    assert cluster.run("hosts", "--save", "g").status == 0
    before = cluster.head.run("cksum hosts g").out
    partial = cluster.run("hosts", "--only", "cpu", "--baseline", "g", "--save", "g")
    assert partial.status == 2 and "left as it is" in partial.err
    cluster.head.write(f"{HOME}/.bashrc", "sleep 5\n")
    hurried = cluster.run("hosts", "--write-hostfile", "hosts", "--baseline", "g", "--save", "g", "--deadline", "2")
    assert hurried.status == 1 and hurried.err.count("left as it is") == 2
    assert cluster.head.run("cksum hosts g").out == before
    cluster.head.write(f"{HOME}/.bashrc", "")
    cluster["node2"].stop_sshd()
    cluster.run("hosts", "--write-hostfile", "hosts")
    assert cluster.head.read(f"{HOME}/hosts").split()[::2] == ["head", "node1", "node3"]


def test_values_of_variables_stay_out_of_snapshots(machine):
    for line in (["mpirun", "--mca", "mca_base_env_list", "TOKEN=s3cret", "true"], ["mpirun", "-x", "TOKEN=s3cret", "true"],
                 ["env", "TOKEN=s3cret", "mpirun", "true"], ["srun", "--export=ALL,TOKEN=s3cret", "true"]):
        saved = machine.run("--save", "-", "--skip", "trial", "--", *line, env={"SLURM_JOB_NODELIST": "head"}).out
        assert "HIDDEN" in saved and "s3cret" not in saved


@pytest.mark.parametrize("policy", ['[defaults]\nignore = "dns.dead-nameserver"', '[severity]\n"dns.dead-nameserver" = "note"',
                                    '[[waivers]]\ncode = "dns.dead-nameserver"\nreason = "known"'])
def test_policy_acts_only_on_what_it_names(make_cluster, policy):
    cluster = make_cluster(3, launcher="mpich")
    cluster["node2"].write("/etc/resolv.conf", "nameserver 10.77.0.253\nnameserver 10.77.0.254\n")
    cluster.forget_name("head")
    for host in cluster.hosts[:2]:
        host.append("/etc/hosts", "10.77.0.1 head\n")
    cluster.head.write(f"{HOME}/site.toml", policy)
    result = cluster.check("hosts", "--config", "site.toml")
    assert (result.status, loud(result)) == (1, [("dns.unresolvable", ["node2"])])


def test_site_checks_that_cannot_run_or_leave_children(pair):
    pair.head.write("/opt/site/failing", "#!/bin/sh\nexit 1\n")
    pair.head.write("/opt/site/README", "These are our checks.\n")
    pair.head.write("/opt/site/daemon", "#!/bin/sh\nsetsid sleep 600 >/dev/null 2>&1 </dev/null &\n", 0o755)
    result = pair.check("hosts", "--checks-dir", "/opt/site")
    assert loud(result) == [("site.not-executable", [])] and "failing" in finding(result, "site.not-executable")["message"]
    pair.await_no_leftovers()
    for number in range(5):
        pair.head.write(f"/opt/site/large{number}", b"#!/bin/sh\n" + b"#" * 4_000_000, 0o755)
    assert_refused(pair.run("hosts", "--checks-dir", "/opt/site"), "limit of 16 MiB")


def test_ports_without_a_subnet_manager_beside_a_login_node(cluster):
    for node in cluster.nodes:
        hardware.add_infiniband(node, state="2: INIT")
    cluster.list_hosts([node.name for node in cluster.nodes])
    assert loud(cluster.check("hosts", "--only", "fabric")) == [("fabric.no-subnet-manager", ["node1", "node2", "node3"])]


def test_old_files_leave_the_cache(pair):
    assert pair.run("hosts").status == 0
    folder = next(pair["node1"].path("/tmp").glob(".clustercheck-*"))
    for name in ("probe-1-2", "new.17"):
        (folder / name).write_text("old")
        os.utime(folder / name, (0, 0))
    assert status_of(pair.check(), "ssh") == "pass" and len(list(folder.iterdir())) == 1


def test_report_says_things_once_and_advises_only_what_helps(cluster):
    cluster["node2"].stop_sshd()
    cluster.list_hosts(["node1", "node2", "node3"])
    printed = cluster.run("hosts").out
    assert printed.count("partial") == 1 and "1 of 3 hosts" in printed and "on 3 hosts" in printed
    assert "--write-hostfile" in printed and "sbatch" not in printed
    assert "Leave out" not in cluster.run("-w", "node2").out
    cluster["node1"].write("/opt/app/solve", "#!/bin/sh\n", 0o755)
    assert "Leave out" not in cluster.run("--", "mpirun", "--host", "node1,node3", "/opt/app/solve").out
    cluster.head.root("rm -f /usr/bin/mpirun* /usr/bin/mpiexec*")
    assert "No mpirun was found" in cluster.run("-w", "node1").out
