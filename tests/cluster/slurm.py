"""Real slurmctld, slurmd and munged on the test cluster."""
import os

from .host import USER, wait_until

START_MUNGE = "munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed"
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
SchedulerParameters=batch_sched_delay=0,bf_interval=1
{nodes}
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def start_slurm(cluster, cpus=None, gpus=False, sshd=False, memory_mib=1, settings="", by_address=False):
    """The head is the controller and the login node. sshd is stopped everywhere, unless `sshd`.

    A node has two CPUs unless `cpus` names it, and with `gpus` two make-believe GPUs. `settings` are further lines of
    slurm.conf. With `by_address`, Slurm needs no node's name to resolve.
    """
    nodes = [settings] + ["GresTypes=gpu"] * gpus
    nodes += [f"NodeName={node.name} CPUs={(cpus or {}).get(node.name, 2)} RealMemory={memory_mib}"
              + " Gres=gpu:2" * gpus + f" NodeAddr={node.address}" * by_address for node in cluster.nodes]
    key = os.urandom(128)
    for host in cluster.hosts:
        if not sshd:
            host.stop_sshd()
        host.write("/etc/slurm/slurm.conf", CONFIGURATION.format(head=cluster.head.name, nodes="\n".join(nodes)))
        if gpus:
            host.write("/etc/slurm/gres.conf", "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        # Otherwise slurmd insists on a mounted cgroup tree.
        host.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        host.write("/run/munge/key", key, 0o600)
        host.root(f"mkdir -p /run/slurm/state /run/slurm/spool; {START_MUNGE}; "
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


def release(cluster):
    """Ends the allocation, so that another can be made."""
    cluster.head.root(["scancel", f"--user={USER}"])
    cluster.end_user_processes()
    cluster.head.path("/home/mpi/job.env").unlink(missing_ok=True)
    cluster.env = {name: value for name, value in cluster.env.items() if not name.startswith("SLURM")}
    wait_until(lambda: not cluster.head.root("squeue -h"), "the job to end", 60)


def steps(cluster):
    """Those of the allocation, if there is one and its controller answers."""
    if "SLURM_JOB_ID" not in cluster.env or not cluster.head.path("/run/slurm/slurmctld.pid").exists():
        return set()
    return set(cluster.head.run("timeout 3 squeue --steps -h -o %i", user="root").out.split())


def end_steps(cluster, ids):
    """A step whose srun was killed keeps its CPUs, and the next one would wait for them."""
    if ids:
        cluster.head.run(["scancel", "--signal=KILL", *ids], user="root")
        wait_until(lambda: not ids & steps(cluster), "the steps to end", 90)


def stop_daemon(host, pid_file):
    pid = int(host.read(pid_file))
    host.kill([pid])
    wait_until(lambda: pid not in host.processes(uid=0), "the daemon to end")


def set_state(cluster, name, state, reason="test"):
    cluster.head.root(["scontrol", "update", f"NodeName={name}", f"State={state}", f"Reason={reason}"])


def await_idle(cluster, name):
    wait_until(lambda: cluster.head.root(f"sinfo -h -n {name} -o %t") == "idle\n", f"{name} to return", 60)
