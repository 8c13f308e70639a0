"""Starts a small cluster with several faults, and runs clustercheck on it with the given arguments."""
import sys
from pathlib import Path

from cluster import HOME, Cluster, hardware, unavailable


def plant_faults(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=16, threads=2 if host.name == "node2" else 1)
    cluster["node1"].replace("/etc/hosts", "10.77.0.15 node5", "10.77.0.99 node5")
    cluster["node3"].firewall("tcp dport 22 accept", "reject")
    cluster["node4"].new_host_key()
    cluster["node4"].start_sshd()


def main(arguments):
    if reason := unavailable():
        sys.exit(reason)
    with Cluster(6) as cluster:
        plant_faults(cluster)
        print("On six hosts, four of them with a fault:  clustercheck hosts", *arguments, "\n", file=sys.stderr)
        before = set(cluster.head.path(HOME).iterdir())
        result = cluster.run("hosts", *arguments)
        print(result.out, end="")
        print(result.err, end="", file=sys.stderr)
        for file in set(cluster.head.path(HOME).iterdir()) - before:
            Path(file.name).write_bytes(file.read_bytes())
        return 0 if result.status in (0, 1) else result.status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
