"""Allocations, and the srun transport against real Slurm with sshd stopped."""
import signal
from pathlib import Path

import pytest

from cluster import HOME, hardware, launchers, slurm
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from support import assert_refused, finding, loud, status_of


@pytest.fixture
def job(cluster):
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    return cluster


def check_allocation(cluster, *arguments):
    return cluster.run("--format", "json", *arguments)


def steps(cluster):
    return cluster.head.run("squeue -h -s -o %j").out.split()


def test_ssh_faults_are_no_errors_where_the_scheduler_launches(cluster):
    cluster["node2"].stop_sshd()
    cluster["node3"].start_sshd(wrapper="taskset -c 0")
    cluster.env["LSB_MCPU_HOSTS"] = "node1 1 node2 1 node3 1"
    result = check_allocation(cluster, "--mpi", "intel", "--skip", "mpi")
    assert (result.report["verdict"], loud(result)) == ("incomplete", [("ssh.refused", ["node2"])])
    assert finding(result, "ssh.refused")["severity"] == "warning"


def test_all_checks_work_through_srun_beside_a_running_step(job):
    job.head.start("srun sleep 100", env=job.env)
    wait_until(lambda: steps(job) == ["sleep"], "the other step")
    job.head.write("/opt/site/name", "#!/bin/sh\necho cluster=test\n", 0o755)
    for arguments in (["--no-cache"], [], [], ["--mpi", "mpich"], ["--mpi", "slurm"]):
        result = check_allocation(job, "--checks-dir", "/opt/site", *arguments)
        assert (result.status, loud(result), status_of(result, "ssh")) == (0, [], "skipped")
        assert [status_of(result, name) for name in ("dns", "tcp", "cpu", "paths", "limits", "system", "site")] == ["pass"] * 7
    job["node2"].firewall("tcp dport 1024-2000 reject")
    hardware.set_memory(job["node3"], 0.5)
    job["node1"].root("rm -r /tmp/.clustercheck-*")
    assert loud(check_allocation(job)) == [("tcp.blocked", ["node2"]), ("system.memory-mismatch", ["node3"])]
    wait_until(lambda: steps(job) == ["sleep"], "our steps to end")


def test_launch_lines_in_an_allocation(job):
    launchers.install_program(job)
    line = ["mpirun", "-n", "3", *job.launcher.options, job.program]
    assert loud(job.check("--", *line)) == [] and "all 3 ranks" in job.run("--exec", "--", *line).out
    job["node3"].root(["rm", job.program])
    by_srun = job.check("--", "srun", "--mpi=pmix", job.program)
    assert (by_srun.report["launcher"]["name"], loud(by_srun)) == ("slurm", [("mpi.program-missing", ["node3"])])
    assert loud(job.check("--", "srun", "--mpi=pmix", "-N2", "-n2", job.program)) == []
    assert loud(job.check("-w", "node1,node9")) == [("hostfile.outside-allocation", ["node9"])]
    assert "exclude" not in job.run("-w", "node1,node9").out


@pytest.mark.parametrize("how", ["KILL", "STOP"])
def test_silent_slurmd_costs_one_finding(job, how):
    job["node2"].kill([slurm.slurmd_pid(job["node2"])], how)
    hardware.set_memory(job["node3"], 0.5)
    result = check_allocation(job, "--reference", "node1")
    assert loud(result) == [("probe.not-started", ["node2"]), ("system.memory-mismatch", ["node3"])]
    assert "2 of 2 pairs" in result.out


def test_node_that_cannot_hold_the_probe_does_not_stop_the_step(job):
    for place in ("/tmp", "/var/tmp", "/dev/shm", HOME):
        job["node2"].root(["mount", "-o", "remount,bind,noexec", place])
    assert loud(check_allocation(job)) == [("probe.cannot-run", ["node2"])]


def test_step_that_srun_refuses_is_incomplete_and_blames_no_slurmd(job):
    result = job.run("--format", "json", env={"SLURM_JOB_ID": "999", "SLURM_JOBID": "999"})
    assert result.report["verdict"] == "incomplete" and "srun: " in str(finding(result, "probe.cannot-run"))


def test_probes_end_when_the_head_is_killed(job):
    job.head.write("/opt/site/wait", "#!/bin/sh\ntouch /tmp/waiting; sleep 200\n", 0o755)
    run = job.start("--checks-dir", "/opt/site", "--timeout", "200")
    wait_until(lambda: all(node.path("/tmp/waiting").exists() for node in job.nodes), "the run")
    run.signal(signal.SIGKILL)
    run.wait()
    wait_until(lambda: not any(node.processes() for node in job.nodes), "the probes to end", 40)


def test_batch_script_example(cluster):
    slurm.start_slurm(cluster)
    cluster.head.write(f"{HOME}/job.sbatch", (Path(__file__).parents[2] / "examples/slurm/job.sbatch").read_text())
    cluster.head.write(f"{HOME}/app", launchers.alltoall("openmpi4"), 0o755)
    cluster["node1"].write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    assert cluster.head.run("sbatch --wait -N3 --ntasks-per-node=1 -o out job.sbatch").status == 0
    output = cluster.head.read(f"{HOME}/out")
    assert "No problems on 3 hosts" in output and "all 3 ranks" in output


@pytest.mark.parametrize("variable", ["PBS_NODEFILE", "PE_HOSTFILE", "LSB_DJOB_HOSTFILE"])
def test_node_file_that_is_gone_matters_only_if_it_gives_the_hosts(make_cluster, variable):
    cluster = make_cluster(2)
    cluster.env[variable] = "/var/spool/gone"
    for arguments in (["hosts"], ["-w", "node1"], ["--", "mpirun", "--hostfile", "hosts", "hostname"]):
        assert cluster.check(*arguments).status == 0, arguments
    assert_refused(cluster.run(), variable, "/var/spool/gone")


@pytest.mark.parametrize("option", ["--async", "--brand-new", "--brand-new=1"])
def test_no_step_is_made_with_an_option_that_is_not_known_to_be_harmless(job, option):
    job.head.write("/usr/local/bin/srun", f'#!/bin/sh\necho "$*" >> {HOME}/calls\nexec /usr/bin/srun "$@"\n', 0o755)
    result = job.check("--", "srun", option, "-n", "3", "/bin/hostname")
    assert (result.report["trial"]["result"], loud(result)) == ("not_run", [])
    assert option not in job.head.read(f"{HOME}/calls")
