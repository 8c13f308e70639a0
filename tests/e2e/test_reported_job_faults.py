"""Faults inside Slurm's jobs that users have reported in public, each held against the real launch, with its cure."""
import json
import shlex

import pytest

from cluster import HOME, hardware, slurm
from cluster.cluster import PROGRAM
from real_launches import APP, assert_breaks, check, really_launch, with_program
from support import assert_refused, loud


@pytest.fixture
def launcher():
    return "openmpi4"


@pytest.fixture
def site(make_cluster, launcher, request):
    cluster = with_program(make_cluster(3, launcher))
    slurm.start_slurm(cluster, sshd=getattr(request, "param", False))
    for node in cluster.nodes:
        node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    return cluster


def in_batch_job(site, script, *options):
    """Returns all that the script has printed. Its JSON report, if any, goes to the file `report`."""
    site.head.write(f"{HOME}/job.sh", f"#!/bin/bash\n{script}\n")
    site.type(["sbatch", "--wait", "-N2", "--ntasks-per-node=1", "-o", "job.log", *options, "job.sh"]).wait()
    return site.head.read(f"{HOME}/job.log")


def in_srun_shell(site, script, seconds=90):
    """As after srun --pty bash, which starts a step on all of the job's CPUs and gives its first task a shell."""
    task = f'if [ $SLURM_PROCID = 0 ]; then {script}; touch over; else until [ -e over ]; do sleep 0.1; done; fi'
    site.head.path(f"{HOME}/over").unlink(missing_ok=True)
    result = site.type(["srun", "-N2", "-n2", "-c2", "--mpi=none", "bash", "-c", task]).wait(seconds)
    slurm.release(site)
    return result


def report_of(site):
    return json.loads(site.head.read(f"{HOME}/report"))


def loud_in(report):
    return [(one["code"], one["hosts"]) for one in report["findings"] if one["severity"] != "note"]


@pytest.mark.parametrize("launcher", ["openmpi4", "mpich"])
def test_mpirun_in_an_srun_shell(site):
    line = f"mpirun -n 2 {APP}"
    assert in_srun_shell(site, line, 6).timed_out
    checked = in_srun_shell(site, f"clustercheck --report json=report --exec -- {line}; echo status $?")
    report = report_of(site)
    assert "status 125" in checked.out and loud_in(report) == [("trial.step-waits", ["node1"])], checked
    assert report["suggested"]["command"] == f"SLURM_OVERLAP=1 {line}" and report["suggested"]["tried"]
    assert "all 2 ranks exchanged data" in in_srun_shell(site, report["suggested"]["command"]).out


@pytest.mark.parametrize("site", [True], indirect=True)
def test_srun_shell_with_ssh(site):
    result = in_srun_shell(site, f"clustercheck --report json=report --exec -- mpirun --mca plm rsh -n 2 {APP}")
    assert "all 2 ranks exchanged data" in result.out and loud_in(report_of(site)) == [], result


@pytest.mark.parametrize("launcher", ["mpich"])
def test_overlap_that_the_trial_leaves_out(site):
    site.env["HYDRA_LAUNCHER_EXTRA_ARGS"] = "--overlap --cpu-bind none"
    assert "all 2 ranks exchanged data" in in_srun_shell(site, f"clustercheck --exec -- mpirun -n 2 {APP}").out


def test_step_that_waits_only_for_a_sibling_is_still_launched(site):
    log = in_batch_job(site, "srun -n2 sleep 12 & sleep 1\n"
                             f"clustercheck --report json=report --timeout 3 --exec -- srun --mpi=pmix -n2 {APP}")
    assert loud_in(report_of(site)) == [("trial.step-waits", ["node1"])] and "all 2 ranks exchanged data" in log


@pytest.mark.parametrize("variable", ["SLURM_CPU_BIND=mask_cpu:0xf000", "SLURM_MEM_PER_NODE=99999", "SLURM_GPUS=9"])
def test_inherited_variable_fails_the_trial_and_not_the_probes(site, variable):
    slurm.allocate(site)
    site.env.update([variable.split("=")])
    assert site.run().status == 0
    line = f"srun --mpi=pmix -n 2 {APP}"
    ran, _ = really_launch(site, line, 2, 20)
    result = check(site, line, "--timeout", "30")
    assert result.status == (0 if ran else 1), result.report["findings"]
    if not ran:
        assert variable.split("=")[0] in result.report["suggested"]["command"]
        assert really_launch(site, result.report["suggested"]["command"], 2, 40)[0]


def test_run_makes_one_step_for_the_probes_and_one_for_the_trial(site):
    slurm.allocate(site)
    assert check(site, f"srun --mpi=pmix {APP}").status == 0
    assert site.type(["srun", "-n1", "-N1", "printenv", "SLURM_STEP_ID"]).wait().out == "2\n"


def test_compute_image_without_mpi(site):
    for node in site.nodes:
        node.root("rm /usr/bin/mpirun /usr/bin/orted")
    log = in_batch_job(site, f"mpirun -n 2 {APP}; clustercheck --exec -- mpirun -n 2 {APP}; echo status $?")
    assert "mpirun: command not found" in log and "mpirun is not on the PATH of node1" in log and "status 125" in log
    assert "launching anyway" not in log
    slurm.allocate(site)
    result = assert_breaks(site, f"mpirun -n 2 {APP}", 2, "mpi.daemon-missing")
    assert loud(result)[0][1] == ["node1", "node2"] and "--exclude" not in site.run("--", "mpirun", "-n", "2", APP).out


@pytest.mark.parametrize("line, words", [(f"mpirun -H node1, node2 -n 2 {APP}", "blank"), (f"srun -n {APP}", "has no count")])
def test_line_that_is_sure_to_fail_is_not_launched(site, line, words):
    slurm.allocate(site)
    assert not really_launch(site, line, 2, 6)[0]
    assert_refused(site.run("--", *shlex.split(line)), words)
    result = site.run("--exec", "--", *shlex.split(line))
    assert result.status == 125 and "launching anyway" not in result.err, result


@pytest.mark.parametrize("launcher", ["openmpi5"])
def test_prted_in_another_package(site):
    prefix = site.launcher.prefix
    for host in site.hosts:
        host.root(f"mkdir -p {prefix}/lib/prrte/bin; mv {prefix}/bin/prted {prefix}/lib/prrte/bin;"
                  f"ln -s {prefix}/lib {prefix}/lib/prrte/lib")
    line = f"mpirun -n 2 {APP}"
    log = in_batch_job(site, f"timeout 10 {line}; clustercheck --report json=report --timeout 30 -- {line}")
    report = report_of(site)
    assert "exchanged data" not in log and "--exclude" not in log and len(loud_in(report)) == 1, log
    assert "prted" in json.dumps(report["findings"]) and report["suggested"]["tried"], log
    assert "all 2 ranks exchanged data" in in_batch_job(site, report["suggested"]["command"])


def test_cores_per_rank_in_a_job(site):
    for host in site.hosts:
        hardware.set_cpu(host, cores=2)
    slurm.allocate(site, 2, "--ntasks-per-node=2")
    line = f"mpirun -n 2 --map-by slot:PE=2 {APP}"
    assert_breaks(site, line, 2, "mpi.more-ranks-than-cores", "--map-by node:PE=2")
    assert "--exclude" not in site.run("--", *shlex.split(line)).out


def test_script_written_for_hydra(site):
    slurm.allocate(site)
    assert_breaks(site, f"mpirun -hosts node1,node2 -n 2 {APP}", 2, "trial.failed", "node1,node2")


def test_variables_of_a_job_that_has_ended(site):
    slurm.allocate(site)
    stale = dict(site.env)
    slurm.release(site)
    site.env = stale
    assert_breaks(site, f"srun --mpi=pmix -n 2 {APP}", 2, "probe.job-ended")


def test_node_without_a_healthy_twin_is_not_excluded(make_cluster):
    cluster = with_program(make_cluster(4))
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    cluster.env |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
    words = ["--", "srun", "--mpi=pmix", "-n", "3", APP]
    cluster["node2"].firewall("tcp dport 1024-1100 reject")
    assert "--exclude=node2" in cluster.run(*words).out
    for name in ("node1", "node3"):
        cluster[name].firewall("tcp dport 1024-1100 reject")
    result = cluster.run(*words)
    assert result.status == 1 and "--exclude" not in result.out
