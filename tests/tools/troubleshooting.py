"""Types the commands of docs/troubleshooting.md again on the test cluster, and prints all that they print. Needs root.

On that page, a comment such as <!-- firewall_drop.openmpi4 --> stands before each block of output. The comment names the
fault and the launcher. The fault is a scenario of tests/scenarios/, or one of OTHER_FAULTS below. --page names another page.

  sudo env PYTHONPATH=tests /usr/bin/python3 -B tests/tools/troubleshooting.py docker0
"""
import argparse
import contextlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from cluster import HOME, Cluster, launchers, shaping, slurm, unavailable
from cluster.cluster import PROGRAM
from cluster.live_jobs import install_stuck, start_stuck
from scenarios import SCENARIOS
from scenarios.launch_faults import link_with_solver

PAGE = Path(__file__).resolve().parents[2] / "docs/troubleshooting.md"
HANG_SECONDS = 12


@dataclass
class Example:
    fault: str
    launcher: str
    command: str
    output: list  # the lines that the page shows

    @property
    def case(self):
        return f"{self.fault}.{self.launcher}"


def examples(page):
    """Every command in the page's marked blocks."""
    return [Example(fault, launcher, lines[0], [line for line in lines[1:] if line.strip()])
            for fault, launcher, block in re.findall(r"^<!-- (\w+)\.(\w+) -->\n```\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
            for lines in map(str.splitlines, re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])]


def in_a_slurm_job(cluster):
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)


def batch_job_exports_nothing(cluster):
    slurm.start_slurm(cluster)
    link_with_solver(cluster, "/opt/solver", cluster.hosts)
    cluster["node1"].write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)
    for name, check in (("job.sh", ""), ("checked.sh", "clustercheck --exec -- ")):
        cluster.head.write(f"{HOME}/{name}", "#!/bin/sh\n#SBATCH --nodes=3 --export=NONE\nexport LD_LIBRARY_PATH=/opt/solver\n"
                                             f"{check}srun --mpi=pmix {cluster.program}\n")


def one_slow_link(cluster):
    shaping.shape_evenly(cluster)
    shaping.set_rate(cluster, cluster["node2"], 20)


def rank_on_a_fifo(cluster):
    cluster["node2"].root("mkdir /scratch; mkfifo -m 666 /scratch/results.fifo")
    start_stuck(install_stuck(cluster), "open", "2", "/scratch/results.fifo")


def rank_in_the_wrong_call(cluster):
    start_stuck(install_stuck(cluster), "receive", "2")


OTHER_FAULTS = {plant.__name__: plant for plant in (in_a_slurm_job, batch_job_exports_nothing, one_slow_link,
                                                    rank_on_a_fifo, rank_in_the_wrong_call)}


@contextlib.contextmanager
def cluster_with(fault, launcher):
    with Cluster(launcher=launcher, **(SCENARIOS[fault].cluster_options if fault in SCENARIOS else {})) as cluster:
        launchers.install_program(cluster)
        (OTHER_FAULTS.get(fault) or SCENARIOS[fault].plant)(cluster)
        yield cluster


def type_again(fault, launcher, commands):
    with cluster_with(fault, launcher) as cluster:
        spared = {host.name: set(host.processes()) for host in cluster.hosts}  # an allocation's shell, or a running job
        for command in commands:
            seconds = 120 if command.startswith(("clustercheck", "sbatch")) else HANG_SECONDS
            result = cluster.type(["sh", "-c", f"exec 2>&1; {command}"]).wait(seconds)
            for host in cluster.hosts:
                host.kill(set(host.processes()) - spared[host.name])
            ending = f"still running after {seconds} s" if result.timed_out else f"status {result.status}"
            print(f"$ {command}\n{result.out}[{ending}]", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of FAULT.LAUNCHER")
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args()
    if reason := unavailable():
        sys.exit(reason)
    cases = {}
    for example in examples(options.page.read_text()):
        if re.search(options.pattern, example.case):
            cases.setdefault((example.fault, example.launcher), []).append(example.command)
    for (fault, launcher), commands in cases.items():
        print(f"<!-- {fault}.{launcher} -->", flush=True)
        type_again(fault, launcher, commands)


if __name__ == "__main__":
    main()
