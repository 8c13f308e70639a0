"""Times clustercheck beside its peers on the test cluster, in turn, and prints the tables of docs/performance.md."""
import argparse
import contextlib
import functools
import itertools
import json
import os
import re
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from cluster import HOME, Cluster, gate, launchers, shaping, slurm, unavailable
from cluster.cluster import PROGRAM, neighbour_limit
from cluster.host import wait_until
from cluster.live_jobs import install_stuck, start_stuck
from cluster.openssh import use_openssh10
from scenarios import batch_scripts
from scenarios.host_faults import hang_login, hang_sshd
from scenarios.network_faults import firewall_drop

MELT = """lattice fcc 0.8442
region box block 0 12 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 40000
"""


def seconds(host, command, status=0, **options):
    argv = host.argv(command, **options)
    began = time.monotonic()
    ended = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
    assert ended.returncode == status, f"{command}: {ended}"
    return time.monotonic() - began


def with_head_cpu(timer):
    """The timer's seconds, and the CPU seconds of the command and its children, which all run on the head."""
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    return timer(), used() - before


def medians(repeats, timers):
    """One run of each in turn, so that all meet the same conditions."""
    rounds = [[timer() for timer in timers.values()] for _ in range(repeats)]
    return dict(zip(timers, map(statistics.median, zip(*rounds))))


def peak_megabytes(cluster):
    """Of the head process alone, without its ssh children."""
    run, peak = cluster.start("hosts"), 0
    while run.process.poll() is None:
        try:
            peak = max(peak, int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pids()[0]}/status").read_text())[1]))
        except (OSError, IndexError, TypeError):
            pass
        time.sleep(0.02)
    return peak / 1000


def healthy(count, repeats, openssh, peers):
    with Cluster(count) as cluster:
        if openssh == "10":
            use_openssh10(cluster)
        head, everyone = cluster.head, f"head,node[1-{count - 1}]"
        check = ["clustercheck", "hosts", "--fail-on", "warning"]
        pdsh = ["pdsh", "-R", "ssh", "-S", "-t", "60", "-w", everyone, "true"]
        cluster.settle()

        def first_run():
            for node in cluster.nodes:
                for cached in node.path("/tmp").glob(".clustercheck-*/*"):
                    cached.unlink()
            return seconds(head, check)

        others = {
            "same-kex": lambda: seconds(head, pdsh, env={"PDSH_SSH_ARGS_APPEND": "-o KexAlgorithms=curve25519-sha256"}),
            "clush": lambda: seconds(head, ["clush", "-S", "-t", "60", "-w", everyone, "true"]),
            "mpirun": lambda: seconds(head, ["mpirun", "--hostfile", "hosts", "hostname"])}
        timers = {"first": first_run, "cached": lambda: seconds(head, check), "pdsh": lambda: seconds(head, pdsh)}
        timers |= {peer: others[peer] for peer in peers}
        rounds = [{name: with_head_cpu(timer) for name, timer in timers.items()} for _ in range(repeats)]
        times, cpu = ({name: statistics.median(one[name][part] for one in rounds) for name in timers} for part in (0, 1))
        cached = times["cached"]
        cells = [openssh, count, f"{cached:.2f} s",
                 *(f"{measure[run] / measure['pdsh']:.2f}" for measure in (cpu, times) for run in ("cached", "first")),
                 *(f"{cached / times[peer]:.2f}" for peer in peers), f"{peak_megabytes(cluster):.0f} MB"]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
        return cached


INIT_AND_FINALIZE = """#include <mpi.h>
int main(int argc, char** argv) { MPI_Init(&argc, &argv); return MPI_Finalize(); }
"""


def trial(repeats):
    for count, name in itertools.product((16, 64), ("openmpi4", "openmpi5")):
        with Cluster(count, launcher=name) as cluster:
            launchers.install_program(cluster, launchers.compile_c(INIT_AND_FINALIZE, *cluster.launcher.compiler))
            line = launchers.launch_line(cluster)
            check = ["clustercheck", "--fail-on", "warning"]
            commands = {"with": [*check, "--", *line], "without": [*check, "--skip", "trial", "--", *line], "real": line}
            timers = {key: functools.partial(seconds, cluster.head, command, env=cluster.env) for key,
                      command in commands.items()}
            timers["without"]()
            times = medians(repeats, timers)
            print(f"| What the trial adds, against MPI_Init and MPI_Finalize: {name}, {count} hosts | "
                  f"{(times['with'] - times['without']) / times['real']:.2f} |", flush=True)


def srun(repeats):
    with Cluster(33) as cluster:
        launchers.install_program(cluster, launchers.compile_c(INIT_AND_FINALIZE, *cluster.launcher.compiler))
        slurm.start_slurm(cluster)
        slurm.allocate(cluster)
        check, line = ["clustercheck", "--fail-on", "warning"], ["srun", "--mpi=pmix", cluster.program]
        commands = {"plain": check, "true": ["srun", "--mpi=none", "true"], "with line": [*check, "--", *line], "empty": line}
        timers = {key: functools.partial(seconds, cluster.head, command, env=cluster.env) for key, command in commands.items()}
        timers["plain"]()
        times = medians(repeats, timers)
        for run, peer, title in (("plain", "true", "A plain run against `srun --mpi=none true`"),
                                 ("with line", "empty", "A run with srun's line against an empty MPI job")):
            print(f"| {title}, 32 nodes | {times[run] / times[peer]:.2f} ({times[run]:.2f} s) |", flush=True)


def measuring(repeats):
    def added(cluster):
        timers = {key: functools.partial(seconds, cluster.head, ["clustercheck", "hosts", *more])
                  for key, more in {"with": ["--measure"], "without": []}.items()}
        times = medians(repeats, timers)
        return times["with"] - times["without"]

    for count in (6, 16):
        with Cluster(count) as cluster:
            cluster.run("hosts")
            shaping.shape_evenly(cluster)
            print(f"| What `--measure` adds, {count} healthy hosts | {added(cluster):.1f} s |")
            for node in cluster.nodes[::4]:
                shaping.set_rate(cluster, node, 50)
            print(f"| The same with {len(cluster.nodes[::4])} slow links | {added(cluster):.1f} s |", flush=True)


def local(repeats):
    with Cluster(1) as cluster:
        cluster.head.append("/home/mpi/.ssh/known_hosts", f"localhost {cluster.head.host_key}\n")
        times = medians(5 * repeats, {"local": lambda: seconds(cluster.head, ["clustercheck", "--local"]),
                                      "ssh": lambda: seconds(cluster.head, ["ssh", "localhost", "true"])})
        print(f"| `--local` against `ssh localhost true` | {times['local'] / times['ssh']:.2f} |")


def image(repeats):
    """CLUSTERCHECK_EARLIER may name the program of an earlier release, with whose gate this one is compared."""
    with contextlib.ExitStack() as stack:
        head = gate.with_image(lambda *more, **options: stack.enter_context(Cluster(*more, **options)), "open_hpc").head
        gate.prepare_launches(head, "open_hpc")
        commands = {"gate": ["clustercheck", *gate.GATE], "trial": ["clustercheck", *gate.GATE, "--trial"]}
        for module, name in {"openmpi5": "openmpi5", "mpich": "mpich5"}.items():
            flags = [word for word in launchers.LAUNCHERS[name].compiler if "-rpath" not in word]
            head.write(f"/image/usr/local/bin/empty.{name}", launchers.compile_c(INIT_AND_FINALIZE, *flags), 0o755)
            commands[module] = gate.launch_by_user(head, module, f"empty.{name}")
        if earlier := os.environ.get("CLUSTERCHECK_EARLIER"):
            head.write("/usr/local/bin/earlier", Path(earlier).read_bytes(), 0o755)
            commands["earlier"] = ["earlier", *gate.GATE]
        times = medians(3 * repeats, {key: functools.partial(seconds, head, command, user="root", cwd="/")
                                      for key, command in commands.items()})
        print(f"| The gate on an image with two MPIs | {times['gate']:.2f} s |")
        if earlier:
            print(f"| The same against the earlier release | {times['gate'] / times['earlier']:.2f} |")
        print("| What `--trial` adds to the gate, against an empty job with each MPI | "
              f"{(times['trial'] - times['gate']) / (times['openmpi5'] + times['mpich']):.2f} |")
        for gone, module in (("mpich", "openmpi5"), ("openmpi5", "mpich")):
            hidden = [f"/image{gate.open_hpc.PUBLIC}/{part}/{gone}*" for part in ("mpi", "moduledeps/gnu13")]
            alone = {key: ["unshare", "-m", "sh", "-c", f'for f in {" ".join(hidden)}; do mount -t tmpfs t $f; done; exec "$@"',
                           "sh", *commands[key]] for key in ("gate", "trial")} | {module: commands[module]}
            times = medians(repeats, {key: functools.partial(seconds, head, command, user="root", cwd="/")
                                      for key, command in alone.items()})
            print(f"| The same with {module} alone | {(times['trial'] - times['gate']) / times[module]:.2f} |", flush=True)


def faulty(repeats):
    def pull_cable(host):
        host.root("ip link set eth0 down")

    def firewall(host):
        host.firewall("tcp dport 22 accept", "drop")

    def firewall_for_ssh_too(host):
        host.firewall("drop")

    mix = [pull_cable, hang_sshd, firewall, hang_login]
    for count, step, faults in [(64, 8, mix), (64, 2, [*mix, firewall_for_ssh_too]), (8, 1, mix)]:
        with Cluster(count) as cluster:
            def timed(status):
                return medians(repeats, {"run": lambda: seconds(cluster.head, ["clustercheck", "hosts"], status)})["run"]

            cluster.run("hosts")
            good = timed(0)
            victims = cluster.nodes[::step][:count // 2]
            for victim, fault in zip(victims, itertools.cycle(faults)):
                fault(victim)
            print(f"| What {len(victims)} dead, hanging or firewalled hosts among {count} add | {timed(1) - good:.1f} s |",
                  flush=True)


def dropped_port(repeats):
    for count, name in itertools.product((4, 16), ("openmpi4", "openmpi5", "mpich")):
        with Cluster(count, launcher=name) as cluster:
            launchers.install_program(cluster)
            check = ["clustercheck", "--", *launchers.launch_line(cluster)]

            def timed(status):
                return medians(repeats, {"run": lambda: seconds(cluster.head, check, status, env=cluster.env)})["run"]

            cluster.run("hosts")
            good = timed(0)
            firewall_drop(cluster)
            print(f"| What a dropped port adds to a launch line: {name}, {count} hosts | {timed(1) - good:.1f} s |", flush=True)


def hung(repeats):
    """Beside a job whose ranks spin while they wait for one on a FIFO, which needs both pairs of looks."""
    for name in ("openmpi4", "openmpi5", "mpich"):
        with Cluster(16, launcher=name) as cluster:
            cluster["node2"].root("mkfifo -m 666 /tmp/results.fifo")
            cluster.run("hosts")
            start_stuck(install_stuck(cluster), "open", "2", "/tmp/results.fifo")
            commands = {"plain": (["hosts"], 0), "hung": (["--hung"], 1), "stacks": (["--hung", "--stacks"], 1)}
            timers = {key: functools.partial(seconds, cluster.head, ["clustercheck", *words], status, env=cluster.env)
                      for key, (words, status) in commands.items()}
            plain, looking, sampling = medians(repeats, timers).values()
            print(f"| What `--hung` adds to {plain:.1f} s, without and with `--stacks`: {name}, 16 hosts | "
                  f"{looking - plain:.1f} s, {sampling - plain:.1f} s |", flush=True)


def watch(repeats):
    """LAMMPS times its own loop, which leaves out the check before the launch."""
    def loop_seconds(cluster, *prefix):
        line = "mpirun -n 2 --bind-to none --hostfile hosts lmp -in in.melt -log none"
        shown = cluster.type([*prefix, *line.split()]).wait(600)
        return float(re.search(r"Loop time of (\S+)", shown.out)[1])

    watching = "clustercheck --exec --watch 10".split()
    for title, slots in {"one host, printing nothing": {"head": 2}, "two hosts": {"head": 1, "node1": 1}}.items():
        with Cluster(len(slots)) as cluster:
            cluster.list_hosts(slots, slots)
            cluster.head.write(f"{HOME}/in.melt", MELT)
            times = medians(repeats, {"plain": functools.partial(loop_seconds, cluster),
                                      "watched": functools.partial(loop_seconds, cluster, *watching, "--"),
                                      "sampled": functools.partial(loop_seconds, cluster, *watching, "--stacks", "--")})
            print(f"| LAMMPS under `--watch 10`, then with `--stacks`, divided by its own {times['plain']:.0f} s: {title} | "
                  f"{times['watched'] / times['plain']:.3f}, {times['sampled'] / times['plain']:.3f} |", flush=True)


def look(repeats):
    with Cluster(16) as cluster:
        cluster.run("hosts")
        start_stuck(install_stuck(cluster), "compute", "0")
        plain, sampling = (seconds_of_look(cluster, repeats, *options) for options in ([], ["--stacks"]))
        print(f"| A look of `--watch` at 16 hosts beside 16 spinning ranks, without and with `--stacks` | "
              f"{plain:.1f} s, {sampling:.1f} s |", flush=True)


def seconds_of_look(cluster, repeats, *options):
    """From one look's login to the next one's, less the pause. The job is quiet, so every look reaches the nodes."""
    def logins():
        return cluster["node1"].read("/run/sshd.log").count("Accepted")

    watcher, moments = cluster.start("--hung", "--watch", "1", *options), []
    for count in range(logins() + 1, logins() + repeats + 2):
        wait_until(lambda count=count: logins() >= count, "a look", 60)
        moments.append(time.monotonic())
    watcher.signal(signal.SIGTERM)
    watcher.wait()
    return statistics.median(later - earlier - 1 for earlier, later in itertools.pairwise(moments))


def rehearsal(repeats):
    """The peer is the script itself, with launchers that do nothing."""
    loop = batch_scripts.Script("#!/bin/bash\n#SBATCH -n 4\nfor i in $(seq 1000); do srun ~/bin/solver water.in $i.dat; done\n")
    with Cluster(3) as cluster:
        batch_scripts.prepare_site(cluster)
        cluster.head.root("mkdir /opt/idle; ln -s /bin/true /opt/idle/srun")
        scripts = {name: batch_scripts.HEALTHY[name] for name in ("environment_modules", "lmod", "conda", "venv", "tcsh")}
        for name, script in (scripts | {"1,000 launches": loop}).items():
            folder = batch_scripts.place(cluster, "timed", script)
            idle = re.sub(r"\b(srun|mpirun)\b", "/opt/idle/srun", script.text)
            cluster.head.write(f"{folder}/idle.sh", idle, 0o755)
            job = {"SLURM_SUBMIT_DIR": folder, "SLURM_NTASKS": "4", "SLURM_JOB_ID": "1"}
            commands = {"rehearsal": (["clustercheck", "--rehearse", "--", "sbatch", "job.sh"], {}),
                        "request": (["clustercheck", "--", "sbatch", "job.sh"], {}), "own": ("./idle.sh || true", job)}
            times = medians(repeats, {key: functools.partial(seconds, cluster.head, command, cwd=folder, env=script.env | more)
                                      for key, (command, more) in commands.items()})
            print(f"| What `--rehearse` adds to a script's own {times['own']:.2f} s: {name} | "
                  f"{times['rehearsal'] - times['own']:.2f} s, of which the request takes {times['request']:.2f} s |", flush=True)


def snapshots(repeats):
    def judge(path):
        ended = subprocess.run(["/usr/bin/time", "-qf", "%M", PROGRAM, "--config", "/dev/null", "--from", path],
                               capture_output=True, text=True)
        assert ended.returncode == 1, ended
        return int(ended.stderr) / 1000, ended.stdout.count("\n")

    def timed(path):
        began = time.monotonic()
        judge(path)
        return time.monotonic() - began

    with tempfile.NamedTemporaryFile() as small, tempfile.NamedTemporaryFile() as large:
        for file, count in ((small, 1000), (large, 10000)):
            subprocess.run([PROGRAM.parent / "tests/generate-snapshot", str(count)], stdout=file, check=True)
        assert len(json.loads(Path(large.name).read_text())["job"]["hosts"]) == 10000
        times = medians(3 * repeats, {"small": lambda: timed(small.name), "large": lambda: timed(large.name)})
        megabytes, lines = judge(large.name)
        print(f"| `--from`, 10,000 hosts | {times['large']:.1f} s, {megabytes:.0f} MB, {lines} lines |")
        print(f"| The same against 1,000 hosts | {times['large'] / times['small']:.1f} |")


PEERS = {"same-kex": "pdsh with our key exchange", "clush": "`clush true`", "mpirun": "`mpirun hostname`"}
MEASURES = {measure.__name__: measure for measure in (trial, srun, measuring, local, image, faulty, dropped_port, hung,
                                                      watch, look, rehearsal, snapshots)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 64, 200])
    parser.add_argument("--measures", nargs="*", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--openssh", nargs="*", choices=["9.2", "10"], default=["9.2", "10"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[], help="besides pdsh")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if reason := unavailable():
        parser.error(reason)
    if neighbour_limit() < max(options.sizes, default=0) * 64:
        parser.error(f"raise net.ipv4.neigh.default.gc_thresh2 and gc_thresh3 to {max(options.sizes) * 64}")
    titles = ["OpenSSH", "Hosts", "Time", "Head's CPU, cached", "Head's CPU, first run", "Total, cached", "Total, first run",
              *(f"Cached / {PEERS[peer]}" for peer in options.peers), "Head memory"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    times = {(openssh, count): healthy(count, options.repeats, openssh, options.peers)
             for openssh in options.openssh for count in options.sizes}
    print("\n| Measure | Result |\n|---|---|")
    if {("9.2", 20), ("9.2", 200)} <= set(times):
        print(f"| 200 hosts against 20 | {times['9.2', 200] / times['9.2', 20]:.1f} |")
    for name in options.measures:
        MEASURES[name](options.repeats)


if __name__ == "__main__":
    main()
