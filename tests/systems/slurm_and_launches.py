"""What is asked of each other system's Slurm and MPI."""
import re

from cluster import HOME, slurm
from cluster.live_jobs import LiveJob, install_stuck
from real_launches import APP, with_program
from support import loud

# One scenario of each kind that depends on the launcher, on ssh or on the system's tools.
LAUNCH_SCENARIOS = ["healthy", "firewall_port_range", "firewall_reject", "firewall_on_head", "second_net_unreachable",
                    "mtu_black_hole", "host_key_changed", "library_missing", "program_missing", "more_ranks_than_slots",
                    "noisy_bash_and_zsh", "program_behind_wrappers", "cwd_missing", "stale_hosts_peer"]
FIFO = "/var/tmp/results.fifo"


def verify_sruns_options_are_known(cluster):
    slurm.start_slurm(with_program(cluster))
    slurm.allocate(cluster)
    listed = re.findall(r"^ +(?:-\w, )?--([a-z][\w-]+)(=?)", cluster.head.run("srun --help").out, re.MULTILINE)
    assert len(listed) > 90
    unknown = [name for name, equals in listed
               if "mpi.unknown-option" in cluster.check("--lint", "--", "srun", f"--{name}{'=1' * len(equals)}", APP).out]
    assert unknown == []
    assert "mpi.unknown-option" in cluster.check("--lint", "--", "srun", "--made-up", APP).out


def verify_partition(cluster):
    slurm.start_slurm(cluster, sshd=True)
    result = cluster.check("--partition", "all")
    assert (result.status, loud(result)) == (0, [])
    slurm.stop_daemon(cluster["node2"], "/run/slurm/slurmd.pid")
    assert [hosts for _, hosts in loud(cluster.check("--partition", "all"))] == [["node2"]]


def verify_hung_job(cluster, launch):
    slurm.start_slurm(install_stuck(cluster))
    for node in cluster.nodes:
        node.root(["mkfifo", "-m", "666", FIFO])
    cluster.head.write(f"{HOME}/job.sh", f"#!/bin/sh\n{launch} {cluster.program} open 1 {FIFO}\n")
    assert cluster.type(["sbatch", "-N3", "--output=job.log", "job.sh"]).wait().status == 0
    LiveJob(cluster).await_ranks(3)
    result = cluster.check("--hung", "--job", "1", "--stacks")
    assert (result.status, loud(result), result.report["unseen"]) == (1, [("hung.fifo", ["node2"])], [])
    assert "MPI_Barrier" in [group.get("call") for group in result.report["job"]["groups"]]
