"""Real slurmctld, slurmd and munged on the test cluster."""
import os

from .host import wait_until

CONFIGURATION = """ClusterName=test
SlurmctldHost={head}
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
SlurmdLogFile=/run/slurm/slurmd.log
SlurmctldLogFile=/run/slurm/slurmctld.log
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
NodeName={nodes} CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def start_slurm(cluster):
    """The head is the controller and the login node. sshd is stopped everywhere."""
    key = os.urandom(128)
    for host in cluster.hosts:
        host.stop_sshd()
        host.write("/etc/slurm/slurm.conf", CONFIGURATION.format(
            head=cluster.head.name, nodes=",".join(node.name for node in cluster.nodes)))
        # Otherwise slurmd insists on a mounted cgroup tree.
        host.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        host.write("/run/munge/key", key, 0o600)
        host.root("mkdir -p /run/slurm/state /run/slurm/spool; munged --force --key-file /run/munge/key "
                  "--log-file /run/munge/log --seed-file /run/munge/seed; "
                  + ("slurmctld" if host is cluster.head else "slurmd"))
    wait_until(lambda: cluster.head.run("sinfo -h -N -o %t").out.split() == ["idle"] * len(cluster.nodes),
               "the nodes to register", 60)


def slurmd_pid(host):
    return int(host.read("/run/slurm/slurmd.pid"))


def allocate(cluster, nodes=None, *options):
    """Makes an allocation, and gives the cluster's commands the environment that salloc would."""
    count = nodes or len(cluster.nodes)
    cluster.head.start(["salloc", f"-N{count}", *(options or ["--ntasks-per-node=1"]), "sh", "-c",
                        "env > job.tmp; mv job.tmp job.env; exec sleep infinity"])
    saved = "/home/mpi/job.env"
    wait_until(cluster.head.path(saved).exists, "the allocation", 60)
    cluster.env |= dict(line.split("=", 1) for line in cluster.head.read(saved).splitlines() if line.startswith("SLURM"))
