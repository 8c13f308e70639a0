"""The scripts in examples/, as they stand. Those for Slurm run under the real one."""
from pathlib import Path

import pytest

from cluster import HOME, slurm
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from support import finding, loud

EXAMPLES = Path(__file__).parents[2] / "examples"
GOLDEN = "/etc/clustercheck/golden.json"
INSTALLED = "/usr/local/bin/clustercheck"
LOG = "/var/log/slurm/clustercheck.log"
# Ways in which the check cannot run, with a word of what is then said.
BREAKDOWNS = {f"rm {INSTALLED}": "No such file", f"rm {INSTALLED}; install /dev/null {INSTALLED}": "no report",
              f"rm {GOLDEN}": GOLDEN}
# The real program, with too little time for a check that waits.
IN_A_HURRY = '#!/bin/sh\nexec /opt/clustercheck "$@" --deadline 0.1 --checks-dir /opt/slow\n'


def install_example(host, name, path):
    host.write(path, (EXAMPLES / name).read_text(), 0o755)


def equip(node):
    """Also repairs a breakdown. The test cluster has no syslog."""
    node.write(INSTALLED, PROGRAM.read_bytes(), 0o755)
    node.write("/usr/local/bin/logger", '#!/bin/sh\necho "$*" >> /run/syslog\n', 0o755)
    node.root(f"mkdir -p /etc/clustercheck; [ -e {GOLDEN} ] || clustercheck --local --save {GOLDEN}; : > /run/syslog")


def make_busy(host):
    host.write("/opt/clustercheck", PROGRAM.read_bytes(), 0o755)
    host.write("/opt/slow/slow", "#!/bin/sh\nsleep 3\n", 0o755)
    host.write(f"{INSTALLED}.new", IN_A_HURRY, 0o755)
    host.root(f"mv {INSTALLED}.new {INSTALLED}")


def update_a_package(node):
    node.root("sed -i '/^Package: bash$/,/^$/s/^Version: .*/&+deb12u9/' /var/lib/dpkg/status")


def state_of_node(cluster):
    return cluster.head.root("sinfo -h -n node1 -o '%t %E'").strip().replace("*", "")


def job_runs(cluster, nodes=1):
    job = cluster.head.run(["srun", f"-N{nodes}", "hostname"], seconds=90)
    wait_until(lambda: not cluster.head.root("squeue -h -t running,completing"), "the job to end", 60)
    return job.status == 0 and "node1" in job.out


def test_health_check(make_cluster):
    cluster = make_cluster(2)
    node = cluster["node1"]
    equip(node)
    install_example(node, "slurm/health-check", "/etc/slurm/example")
    for host in cluster.hosts:
        # One at a time, so that only one can have begun before a change.
        host.write("/etc/slurm/health-check",
                   "#!/bin/sh\nexec /usr/bin/flock -no /run/turn /bin/sh -c '/etc/slurm/example; echo >> /run/checks'\n", 0o755)
    node.write("/run/checks", "")
    slurm.start_slurm(cluster, settings="HealthCheckProgram=/etc/slurm/health-check\nHealthCheckInterval=1")

    def state_after_checks():
        # The first of these may have begun before the last change.
        enough = len(node.read("/run/checks")) + 2
        wait_until(lambda: len(node.read("/run/checks")) >= enough, "two health checks", 60)
        return state_of_node(cluster)

    update_a_package(node)
    assert state_after_checks() == "idle none"
    node.root("chmod 755 /tmp")
    drained = state_after_checks()
    assert drained.startswith("drain clustercheck: error[system.closed-to-users]: ordinary users cannot use /tmp on node1")
    make_busy(node)
    state_after_checks()
    node.root("chmod 1777 /tmp")
    assert state_after_checks() == drained and "too busy" in node.read("/run/syslog")
    for breakdown, words in BREAKDOWNS.items():
        equip(node)
        node.root(breakdown)
        assert (state := state_after_checks()).startswith("drain clustercheck: the check could not run") and words in state
    equip(node)
    assert state_after_checks() == "idle none"

    slurm.set_state(cluster, "node1", "DRAIN", "fan is loud")
    assert state_after_checks() == "drain fan is loud"
    node.root(f"rm {GOLDEN}")
    assert state_after_checks() == "drain fan is loud"


def test_prolog(make_cluster):
    cluster = make_cluster(2)
    node = cluster["node1"]
    equip(node)
    for host in cluster.hosts:
        install_example(host, "slurm/prolog", "/etc/slurm/prolog")
    slurm.start_slurm(cluster, settings="Prolog=/etc/slurm/prolog")
    update_a_package(node)
    assert job_runs(cluster) and node.read("/run/syslog") == ""
    make_busy(node)
    assert job_runs(cluster) and "too busy" in node.read("/run/syslog")
    for damage, words in (BREAKDOWNS | {"touch /etc/nologin": "error[system.logins-closed]"}).items():
        equip(node)
        node.root(damage)
        assert not job_runs(cluster) and words in node.read("/run/syslog")
        assert (state := state_of_node(cluster)).startswith("drain clustercheck: ") and words in state
        slurm.set_state(cluster, "node1", "RESUME")
        slurm.await_idle(cluster, "node1")


def test_controllers_prolog(make_cluster):
    cluster = make_cluster(3)
    head = cluster.head
    install_example(head, "slurm/prolog-slurmctld", "/etc/slurm/example")
    # Here SlurmUser is root, who has no key.
    head.write("/etc/slurm/prolog", "#!/bin/sh\nexec /usr/sbin/runuser -u mpi -- /etc/slurm/example\n", 0o755)
    slurm.start_slurm(cluster, sshd=True, settings="PrologSlurmctld=/etc/slurm/prolog")

    def job_and_log():
        head.write(LOG, "", 0o666)
        head.root("chmod 755 /var/log/slurm")
        outcome = job_runs(cluster, 2), head.read(LOG)
        head.write(INSTALLED, PROGRAM.read_bytes(), 0o755)
        return outcome

    def assert_job(runs, *words):
        has_run, log = job_and_log()
        assert has_run == runs and all(word in log for word in words), log

    assert job_and_log() == (True, "")
    make_busy(head)
    assert_job(True, "too busy")
    for breakdown in list(BREAKDOWNS)[:2]:
        head.root(breakdown)
        assert_job(False, "could not run")
    cluster["node2"].stop_sshd()
    assert_job(True, "could not run on all its nodes", "ssh.refused")
    for node in cluster.nodes:
        node.start_sshd("DenyUsers mpi")
    assert_job(False, "is stopped, since the check could not run", "ssh.denied")
    cluster["node1"].start_sshd()
    cluster["node2"].root("ip link set eth0 down")
    assert_job(False, "stopped by a fault", "ssh.down", "node2")


def test_check_for_nhc(machine):
    """NHC itself is imitated by its function `die`."""
    head = machine.head
    install_example(head, "slurm/clustercheck.nhc", "/opt/script")

    def as_nhc():
        return head.run(["bash", "-c", f'die() {{ echo "$2"; }}; . /opt/script; check_clustercheck --baseline {GOLDEN}'])

    equip(head)
    assert as_nhc().status == 0
    make_busy(head)
    assert as_nhc().status == 0
    for damage, words in (BREAKDOWNS | {"echo PRETTY_NAME=Other > /etc/os-release": "operating system on head differs"}).items():
        equip(head)
        head.root(damage)
        failed = as_nhc()
        assert (failed.status, failed.out.count("\n")) == (1, 1) and words.replace("no report", "status 0") in failed.out, failed


def with_site_check(cluster, name):
    install_example(cluster.head, f"site-checks/{name}", f"{HOME}/checks/{name}")
    return cluster.check("hosts", "--only", "site", "--checks-dir", "checks")


def test_site_check_for_ecc(make_cluster):
    cluster = make_cluster(3)
    for host in cluster.hosts:
        host.root("mount -t tmpfs tmpfs /sys/devices/system")
        for counter in ("ue_count", "ce_count"):
            host.write(f"/sys/devices/system/edac/mc/mc0/{counter}", "0\n" if counter == "ue_count" else "7\n")
    assert loud(with_site_check(cluster, "ecc")) == []
    cluster["node1"].write("/sys/devices/system/edac/mc/mc0/ue_count", "1\n")
    cluster["node2"].root("rm -r /sys/devices/system/edac")
    assert loud(with_site_check(cluster, "ecc")) == [("site.failed", ["node1"]), ("site.mismatch", ["node2"])]


@pytest.mark.parametrize("dmesg, words", [("echo '[9.1] I/O error, dev sda, sector 2048'", "dev sda"),
                                          ("echo 'Operation not permitted' >&2; exit 1", "cannot be read")])
def test_site_check_for_the_kernels_log(make_cluster, dmesg, words):
    """All hosts share this machine's kernel, so dmesg is imitated."""
    cluster = make_cluster(2)
    corrected = "[9.1] mce: [Hardware Error]: Machine check events logged"
    cluster.head.write("/usr/local/bin/dmesg", f"#!/bin/sh\necho '{corrected}'\n", 0o755)
    cluster["node1"].write("/usr/local/bin/dmesg", f"#!/bin/sh\n{dmesg}\n", 0o755)
    failure = finding(with_site_check(cluster, "kernel-log"), "site.failed")
    assert failure["hosts"] == ["node1"] and words in failure["message"]


def test_site_check_for_daemons(make_cluster):
    cluster = make_cluster(2)
    assert loud(with_site_check(cluster, "daemons")) == []
    cluster.head.stop_sshd()
    assert "on head: sshd is not running" in finding(with_site_check(cluster, "daemons"), "site.failed")["message"]
