"""Faults of Slurm jobs that were invented without sight of the code. The outcomes are those of the real launches, and the
labels are model-labelled."""
import json
from dataclasses import dataclass, field, replace
from typing import Callable

import pytest

from cluster import HOME, Cluster, hardware, slurm
from cluster.cluster import PROGRAM
from cluster.host import wait_until
from real_launches import APP, with_program

ONE_EACH, TWO_EACH = ["--ntasks-per-node=1"], ["--ntasks-per-node=2"]
SRUN = f"srun --mpi=pmix {APP}"
HANG_SECONDS = 8


@dataclass
class Fault:
    line: str
    hangs: bool
    code: str
    culprits: list  # the job's first node stands for the line and the environment
    words: str  # of the cause or the cure
    mended: dict = None  # what differs once the fix is followed, where no command is offered
    launcher: str = "openmpi4"
    settings: dict = field(default_factory=dict)
    plant: Callable = lambda cluster: None
    how: str = "sbatch"
    options: list = field(default_factory=lambda: ONE_EACH)
    before: str = ""


def task_prolog(lacking):
    def plant(cluster):
        for node in cluster.nodes:
            node.write("/etc/slurm/task_prolog", '#!/bin/sh\nmkdir -p "/localscratch/$SLURM_JOB_ID"\n', 0o755)
            node.root(f"mkdir -p -m {755 if node.name in lacking else 1777} /localscratch")
    return plant


def stale_address(cluster):
    cluster["node3"].replace("/etc/hosts", f"{cluster['node1'].address} node1\n", "10.77.0.99 node1\n")


def full_shared_memory(cluster):
    cluster["node2"].root("mount -t tmpfs -o size=1m,mode=1777 tmpfs /dev/shm; head -c 1048576 /dev/zero >/dev/shm/left")


def old_parameters(cluster):
    cluster.head.write(f"{HOME}/.openmpi/mca-params.conf", "pml = ob1\nbtl = openib,sm,self\n")


WITHOUT_NODE2 = {"options": [*ONE_EACH, "-N2", "--exclude=node2"]}
FAULTS = {
    "srun_without_pmix": Fault(f"srun {APP}", False, "mpi.wrong-pmi", ["node1"], "--mpi=pmix"),
    "cpus_asked_instead_of_tasks": Fault(f"mpirun -np 6 {APP}", False, "mpi.more-ranks-than-slots", ["node1"], "3 slots",
                                         options=[*ONE_EACH, "--cpus-per-task=2"]),
    "tmp_not_writable": Fault(f"mpirun {APP}", False, "paths.read-only", ["node2"], "/tmp", WITHOUT_NODE2, how="salloc",
                              plant=lambda cluster: cluster["node2"].root("chmod 755 /tmp")),
    "background_step_holds_cpus": Fault(SRUN, True, "trial.step-waits", ["node1"], "(sleep)", options=TWO_EACH,
                                        before="srun -N3 --ntasks-per-node=1 -n3 sleep 900 >/dev/null 2>&1 & sleep 2"),
    "dead_mount_in_library_path": Fault(SRUN, True, "probe.not-started", ["node2"], "/project/chem/lib", {"before": ""},
                                        how="salloc", before="export LD_LIBRARY_PATH=/project/chem/lib",
                                        plant=lambda cluster: hardware.hang_mount(cluster["node2"], "/project")),
    "task_prolog_fails": Fault(SRUN, True, "probe.not-started", ["node3"], "TaskProlog", {"plant": task_prolog([])},
                               settings={"settings": "TaskProlog=/etc/slurm/task_prolog"}, plant=task_prolog(["node3"])),
    "memory_variables_clash": Fault(f"mpirun {APP}", False, "trial.failed", ["node1"], "SLURM_MEM_PER_CPU",
                                    settings={"memory_mib": 2000}, options=[*ONE_EACH, "--mem=1000"],
                                    before="export SLURM_MEM_PER_CPU=500"),
    "stale_hosts_entry": Fault(f"mpirun -n 3 {APP}", True, "dns.wrong-address", ["node3"], "10.77.0.99", launcher="mpich",
                               settings={"by_address": True}, plant=stale_address),
    "ucx_device_of_other_cluster": Fault(f"srun --mpi=pmi2 {APP}", False, "tcp.bad-setting", ["node1", "node2", "node3"],
                                         "UCX_NET_DEVICES", launcher="mpich", how="salloc",
                                         before="export UCX_NET_DEVICES=mlx5_0:1"),
    "old_mca_params_file": Fault(f"mpirun {APP}", False, "tcp.bad-setting", ["node1", "node2", "node3"], "mca-params.conf",
                                 {"before": "sed -i /btl/d .openmpi/mca-params.conf"}, launcher="openmpi5", how="salloc",
                                 plant=old_parameters),
    "intel_bootstrap_forced_to_ssh": Fault(f"mpirun -n 3 {APP}", False, "ssh.refused", ["node1"], "I_MPI_HYDRA_BOOTSTRAP=ssh",
                                           {"before": ""}, launcher="intel", before="export I_MPI_HYDRA_BOOTSTRAP=ssh"),
    "dev_shm_full": Fault(f"mpirun {APP}", False, "paths.full", ["node2"], "/dev/shm",
                          {"options": [*TWO_EACH, "-N2", "--exclude=node2"]}, launcher="intel", how="salloc",
                          options=TWO_EACH, plant=full_shared_memory),
}


def in_job(fault, command, seconds):
    """Returns what the command has printed, and the report that it has left, if any."""
    with Cluster(4, fault.launcher) as cluster:
        for node in with_program(cluster).nodes:
            node.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
        slurm.start_slurm(cluster, **fault.settings)
        fault.plant(cluster)
        cluster.head.write(f"{HOME}/job.sh", f"#!/bin/bash\n{fault.before}\n"
                                             f"timeout -v -k 2 {seconds} env {command} >output 2>&1; touch done\n", 0o755)
        cluster.type([fault.how, "-N3", *fault.options, f"{HOME}/job.sh"])
        wait_until(cluster.head.path(f"{HOME}/done").exists, "the job", seconds + 60)
        report = cluster.head.path(f"{HOME}/report")
        return cluster.head.read(f"{HOME}/output"), json.loads(report.read_text()) if report.exists() else None


@pytest.mark.parametrize("name", FAULTS)
def test_cause_and_cure(name):
    fault = FAULTS[name]
    real, _ = in_job(fault, fault.line, HANG_SECONDS if fault.hangs else 60)
    assert "exchanged data" not in real and ("timeout: sending signal" in real) == fault.hangs, real

    said, report = in_job(fault, f"clustercheck --report json=report -- {fault.line}", 120)
    errors = [(one["code"], one["hosts"]) for one in report["findings"] if one["severity"] == "error"]
    assert errors == [(fault.code, fault.culprits)] and fault.words in said, said

    cured = replace(fault, **(fault.mended or {"line": report["suggested"]["command"]}))
    assert "exchanged data" in in_job(cured, cured.line, 60)[0]
