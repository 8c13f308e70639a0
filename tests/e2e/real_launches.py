"""Holding a verdict on one launch line against the launch itself."""
import shlex

from cluster import launchers, slurm
from support import loud

APP = "/opt/app/alltoall"
HANG_SECONDS = 6
# Experiments get three times this, and other tests share the processors.
PATIENT = ("--timeout", "30")


def really_launch(cluster, line, ranks, seconds):
    """Whether the launch runs as one job of that size, and its output."""
    spared = {host.name: set(host.processes()) for host in cluster.hosts}  # an allocation's shell
    earlier_steps = slurm.steps(cluster)
    result = cluster.type(shlex.split(line)).wait(seconds)
    for host in cluster.hosts:
        host.kill(set(host.processes()) - spared[host.name])
    slurm.end_steps(cluster, slurm.steps(cluster) - earlier_steps)
    return result.out.count(f"all {ranks} ranks exchanged data") == 1, result


def check(cluster, line, *options):
    return cluster.check(*options, "--", *shlex.split(line))


def assert_runs(cluster, line, ranks, warnings=()):
    """The launch runs, and both the trial and the rules alone say so."""
    ran, real = really_launch(cluster, line, ranks, 40)
    assert ran, real
    result = check(cluster, line, "--save", "run.json")
    by_rules = cluster.check("--from", "run.json", "--skip", "trial")
    for one in (by_rules, result):
        assert one.status == 0 and {code for code, _ in loud(one)} <= set(warnings), one.report["findings"]
    assert (result.report["trial"]["result"], result.report["trial"]["ranks"]) == ("passed", ranks), result.report["trial"]
    return result


def assert_breaks(cluster, line, ranks, code, cure=None):
    """The launch does not run, and `code` is the one error. A suggested command has the words `cure`, and runs."""
    ran, real = really_launch(cluster, line, ranks, HANG_SECONDS)
    assert not ran, real
    result = check(cluster, line, *(PATIENT if code == "trial.failed" and cure else ()))
    errors = [one["code"] for one in result.report["findings"] if one["severity"] == "error"]
    assert (result.status, errors) == (1, [code]), (result.report["findings"], real)
    command = result.report["suggested"]["command"]
    assert command and cure in command if cure else command is None, (result.report["suggested"], result.report["findings"])
    if cure:
        ran, real = really_launch(cluster, command, ranks, 40)
        assert ran, (command, real)
    return result


def with_program(cluster):
    launchers.install_program(cluster)
    return cluster
