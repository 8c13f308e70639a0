"""Slurm as real sites set it up."""
import pytest

from cluster import HOME, hardware, slurm
from cluster.host import wait_until
from support import assert_refused, finding, loud, status_of

PARTITION = ["--partition", "all"]


def edit_what_scontrol_says(host, script):
    """For states that this version of Slurm cannot have here."""
    host.write("/usr/local/bin/scontrol", f"#!/bin/sh\n/usr/bin/scontrol \"$@\" | sed '{script}'\n", 0o755)


def test_lost_capacity(make_cluster):
    site = make_cluster(5)
    slurm.start_slurm(site, sshd=True)
    slurm.set_state(site, "node[1-2]", "DOWN", "Not responding")
    for limit, fails in [("2", False), ("1", True), ("50%", False), ("49.5%", True), ("0", True)]:
        assert loud(site.check(*PARTITION, "--max-down", limit)) == [("policy.lost-capacity", [])] * fails, limit
    nagios = site.run(*PARTITION, "--max-down", "25%", "--format", "nagios")
    assert nagios.status == 2 and "2 of 4 nodes out of service" in nagios.out

    nightly = [*PARTITION, "--max-down", "1", "--state", "state"]
    assert "new error[policy.lost-capacity]" in site.run(*nightly).out and site.run(*nightly).out == ""
    edit_what_scontrol_says(site.head, "s/State=DOWN/State=IDLE+POWERED_DOWN/")
    assert "1 resolved" in site.run(*nightly).out
    for wrong in ("-1", "101%", "many", "1.5", "5%%"):
        assert_refused(site.run(*PARTITION, f"--max-down={wrong}"), "--max-down")
    assert_refused(site.run("hosts", "--max-down", "1"), "--partition")


def test_node_that_was_just_resumed_and_one_that_the_controller_cannot_reach(make_cluster):
    site = make_cluster(3)
    slurm.start_slurm(site, sshd=True)
    for _ in range(3):
        slurm.set_state(site, "node1", "DOWN")
        slurm.set_state(site, "node1", "RESUME")
        assert loud(site.check(*PARTITION)) == []
    slurm.set_state(site, "node1", "DOWN")
    site["node1"].firewall("tcp dport 6818 reject")
    slurm.set_state(site, "node1", "RESUME")
    assert loud(site.check(*PARTITION)) == [("slurm.slurmd-down", ["node1"])]


@pytest.mark.parametrize("settings, state, least", [("SlurmctldParameters=node_reg_mem_percent=75", "IDLE", 1500),
                                                    ("", "IDLE+CLOUD", 1800)])
def test_memory_that_slurm_accepts(make_cluster, settings, state, least):
    site = make_cluster(3)
    slurm.start_slurm(site, sshd=True, memory_mib=2000, settings=settings)
    edit_what_scontrol_says(site.head, f"s/State=IDLE/State={state}/")
    for node, mib in zip(site.nodes, (least, least - 1)):
        hardware.mount_file(node, "/proc/meminfo", f"MemTotal: {mib * 1024} kB\n")
    assert loud(site.check(*PARTITION)) == [("slurm.less-hardware", ["node2"])]


def test_slices_of_a_gpu_without_a_type(make_cluster):
    site = make_cluster(2)
    slurm.start_slurm(site, gpus=True, sshd=True)
    hardware.add_gpus(site["node1"], 1)
    assert loud(site.check(*PARTITION)) == [("slurm.less-hardware", ["node1"])]
    for instance in (1, 2):
        site["node1"].write(f"/proc/driver/nvidia/capabilities/gpu0/mig/gi{instance}/ci0/access", "")
    assert loud(site.check(*PARTITION)) == []


def test_host_names_that_do_not_resolve(make_cluster):
    site = make_cluster(3)
    for node in site.nodes:
        site.forget_name(node.name)
    slurm.start_slurm(site, sshd=True, by_address=True)
    result = site.check(*PARTITION)
    assert (loud(result), result.report["verdict"], status_of(result, "slurm")) == ([], "pass", "pass")
    assert "NodeAddr was used" in result.report["caveats"][0]


def test_login_in_a_pid_namespace_of_its_own(make_cluster):
    site = make_cluster(2)
    slurm.start_slurm(site)
    site["node1"].write("/opt/apart", '#!/bin/sh\nunshare --pid --fork --mount-proc "$@" -D &\n', 0o755)
    site["node1"].start_sshd(wrapper="/opt/apart")
    assert "slurmd" not in site.head.run("ssh node1 ps -e").out
    result = site.check(*PARTITION)
    assert (loud(result), status_of(result, "slurm")) == ([], "pass")


def test_external_node_has_no_slurmd(make_cluster):
    site = make_cluster(3)
    slurm.start_slurm(site, sshd=True)
    slurm.stop_daemon(site["node2"], "/run/slurm/slurmd.pid")
    edit_what_scontrol_says(site.head, "/NodeName=node2/s/State=IDLE/State=IDLE+EXTERNAL/")
    assert loud(site.check(*PARTITION)) == []


def test_container_from_a_variable_of_srun(make_cluster):
    site = make_cluster(2)
    slurm.start_slurm(site)
    slurm.allocate(site)
    result = site.check("--", "srun", "/app/inside", env={"SRUN_CONTAINER": "/opt/bundle"})
    assert loud(result) == [] and any("container" in sentence for sentence in result.report["unseen"])


def test_as_the_controllers_prolog(make_cluster):
    site = make_cluster(3)
    # Here SlurmUser is root, who has no key.
    site.head.write("/etc/slurm/prolog", "#!/bin/sh\nexec /usr/sbin/runuser -u mpi -- "
                                         "/usr/local/bin/clustercheck --format json > /run/prolog.json 2>&1\n", 0o755)
    slurm.start_slurm(site, sshd=True, settings="PrologSlurmctld=/etc/slurm/prolog")

    def report_of_a_job():
        job = site.head.run(["srun", "-N2", "hostname"], cwd=HOME)
        wait_until(lambda: not site.head.root("squeue -h -t running,completing"), "the job to end", 60)
        return job.status, site.head.run("cat /run/prolog.json")

    status, healthy = report_of_a_job()
    assert (status, loud(healthy), [one["name"] for one in healthy.report["hosts"]]) == (0, [], ["node1", "node2"])
    site["node2"].firewall("tcp dport { 22, 6818 } accept", "reject")
    status, broken = report_of_a_job()
    assert status != 0 and "node2" in finding(broken, "tcp.blocked")["hosts"]
