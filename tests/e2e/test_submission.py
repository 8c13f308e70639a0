"""clustercheck -- sbatch job.sh, against a real Slurm: the request, without a rehearsal."""
import re

import pytest

from cluster import HOME, Cluster, slurm
from cluster.host import wait_until
from support import assert_refused, finding, loud

BODY = "touch ran\n"


@pytest.fixture(scope="module")
def site():
    with Cluster(3) as cluster:
        slurm.start_slurm(cluster, memory_mib=1000)
        cluster.head.root("scontrol create PartitionName=short Nodes=ALL MaxTime=10;"
                          "scontrol create PartitionName=closed Nodes=ALL State=DOWN")
        yield cluster


@pytest.fixture
def login(site):
    yield site
    site.head.root(f"scancel --user=mpi; rm -f {HOME}/ran {HOME}/slurm-*")
    wait_until(lambda: not site.head.root("squeue -h"), "the jobs to end")


def check(login, script, *words):
    login.head.write(f"{HOME}/job.sh", script)
    result = login.check("--", "sbatch", *words, "job.sh")
    assert not login.head.root("squeue -h") and not login.head.path(f"{HOME}/ran").exists()
    return result


def assert_fate(login, expected, *words):
    """What becomes of the real job. Any job may be pending for a moment, so that counts only with a lasting reason."""
    submitted = login.head.run(["sbatch", "--parsable", *words, "job.sh"])
    assert (submitted.status != 0) == (expected == "refused"), submitted

    def state():
        return login.head.root(f"squeue -h -t all -j {submitted.out.strip()} -o '%T %r'")

    pattern = "PENDING (Partition|.*DRAINED)" if expected == "PENDING" else expected
    wait_until(lambda: expected == "refused" or re.match(pattern, state()), state)


FAULTS = {
    "partition": ("#!/bin/sh\n#SBATCH -p nope\n" + BODY, "script.refused", 2, "refused"),
    "cpus": ("#!/bin/sh\n#SBATCH -n 8\n" + BODY, "script.refused", None, "PENDING"),
    "variable": ("#!/bin/sh\n#SBATCH -n $N\n" + BODY, "script.refused", 2, "refused"),
    "bom": ("\ufeff#!/bin/sh\n" + BODY, "script.refused", None, "refused"),
    "time": ("#!/bin/sh\n#SBATCH -p short\n#SBATCH -t 1:00:00\n" + BODY, "script.stays-pending", 3, "PENDING"),
    "closed": ("#!/bin/sh\n#SBATCH -p closed\n" + BODY, "script.stays-pending", 2, "PENDING"),
    "interpreter": ("#!/bin/bsah\n" + BODY, "script.bad-interpreter", 1, "FAILED"),
    "searched interpreter": ("#!/usr/bin/env pyhton\n", "script.bad-interpreter", 1, "FAILED"),
    "syntax": ("#!/bin/bash\nif true; then\n" + BODY + "done\n", "script.syntax-error", 4, "FAILED"),
    "bashism": ("#!/bin/sh\nlist=(a b)\n", "script.syntax-error", 2, "FAILED"),
    "python": ("#!/usr/bin/python3\nopen('ran', 'w')\nprint 'x'\n", "script.syntax-error", 3, "FAILED"),
    "home in output": ("#!/bin/sh\n#SBATCH -o $HOME/out\n" + BODY, "script.folder-missing", 2, "FAILED"),
    "error file": ("#!/bin/sh\n#SBATCH -e logs/%j\n" + BODY, "script.folder-missing", 2, "FAILED"),
    "closed output": ("#!/bin/sh\n#SBATCH -o /etc/out\n" + BODY, "script.unwritable", 2, "FAILED"),
    "directory": ("#!/bin/sh\n#SBATCH -D work -o /dev/null\ntest $PWD != /tmp\n", "script.folder-missing", 2, "FAILED"),
    "late": ("#!/bin/sh\ndate\n#SBATCH -n 2\ntest $SLURM_NTASKS\n", "script.directive-ignored", 3, "FAILED"),
    "indented": ("#!/bin/sh\n #SBATCH -n 2\ntest $SLURM_NTASKS\n", "script.directive-ignored", 2, "FAILED"),
}
LOOK_ALIKES = {
    "two partitions": "#!/bin/sh\n#SBATCH -p short,all -t 60\n",
    "shortest time": "#!/bin/sh\n#SBATCH -p short -t 60 --time-min=5\n",
    "extglob": "#!/bin/bash\nshopt -s extglob\nls !(x)\n",
    "payload": "#!/bin/bash\ndate\nexit 0\n) data (\n",
    "two languages": '#!/bin/sh\n"exec" "python3" "$0"\nprint((1))\n',
    "patterns": "#!/bin/sh\n#SBATCH -o /home/%u/slurm-%x.%j -e /dev/null\n",
    "writes a script": "#!/bin/sh\ncat <<END\n#SBATCH -n 2\nEND\n",
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_of_the_request(login, name):
    script, code, line, really = FAULTS[name]
    result = check(login, script)
    assert loud(result) == [(code, [])], result
    assert (finding(result, code)["file"], finding(result, code)["line"]) == ("job.sh", line)
    assert_fate(login, really)


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_healthy_request_that_looks_alike(login, name):
    result = check(login, LOOK_ALIKES[name])
    assert (result.status, loud(result)) == (0, []), result
    assert "Add --rehearse" in result.report["unseen"][-1]
    assert_fate(login, "COMPLETED")


def test_job_that_waits_for_a_drained_node_is_not_stopped(login):
    slurm.set_state(login, "node2", "DRAIN")
    try:
        result = check(login, "#!/bin/sh\n#SBATCH -N 2\n")
        assert (result.status, loud(result)) == (0, [("script.stays-pending", [])])
        assert loud(check(login, "#!/bin/sh\n#SBATCH -N 3\n")) == [("script.refused", [])]
        assert_fate(login, "PENDING", "-N2")
    finally:
        login.head.root("scancel --user=mpi")
        slurm.set_state(login, "node2", "RESUME")
        slurm.await_idle(login, "node2")


@pytest.mark.parametrize("options", [[], ["--rehearse"]], ids=["request", "rehearsal"])
def test_exec_submits_once_and_unchanged(login, options):
    script = '#!/bin/bash\n#SBATCH --hold\necho "$@" >> ran\n'
    login.head.write(f"{HOME}/job.sh", script)
    result = login.run("--exec", *options, "--", "sbatch", "--parsable", "job.sh", "-x")
    job = result.out.strip()
    assert result.status == 0 and login.head.root("squeue -h -o %i").split() == [job], result
    assert login.head.root(f"scontrol write batch_script {job} -") == script
    stopped = login.run("--exec", *options, "--", "sbatch", "-o", "no/out", "job.sh")
    assert stopped.status == 125 and "not submitted" in stopped.err
    assert login.head.root("squeue -h -o %i").split() == [job] and not login.head.path(f"{HOME}/ran").exists()


def test_sbatch_is_not_asked_where_that_might_submit(login):
    login.head.write(f"{HOME}/bin/sbatch", f"#!/bin/sh\nexec /usr/bin/sbatch {HOME}/job.sh\n", 0o755)
    login.head.write(f"{HOME}/job.sh", "#!/bin/sh\n#SBATCH --hold\n")
    wrapped = login.check("--", "sbatch", "job.sh", env={"PATH": f"{HOME}/bin:/usr/local/bin:/usr/bin"})
    by_path = login.check("--", "bin/sbatch", "job.sh")
    in_parts = check(login, "#!/bin/sh\n#SBATCH -n 1 --hold\n#SBATCH hetjob\n#SBATCH -n 1\n")
    for result in (wrapped, by_path, in_parts):
        assert result.status == 0 and "Slurm was not asked" in result.report["unseen"][0], result


def test_script_on_standard_input_is_left_to_sbatch(login):
    assert_refused(login.run("--", "sbatch", stdin="#!/bin/sh\n"), "name a file")
    assert "Submitted" in login.run("--exec", "--", "sbatch", "--hold", stdin="#!/bin/sh\n").out


def test_script_by_itself_gets_the_command_that_checks_it(login):
    login.head.write(f"{HOME}/job.sh", "#!/bin/sh\n#SBATCH -n 2\n")
    words = login.run("job.sh").err.split("type: ")[1].split()
    assert words == ["clustercheck", "--", "sbatch", "job.sh"] and login.type(words).wait().status == 0


def test_silent_controller_stops_no_job(make_cluster):
    cluster = make_cluster(2)
    slurm.start_slurm(cluster)
    slurm.stop_daemon(cluster.head, "/run/slurm/slurmctld.pid")
    result = cluster.check("--timeout", "1", "--", "sbatch", "--wrap", "date")
    assert (result.status, result.report["verdict"], loud(result)) == (1, "incomplete", [])


@pytest.mark.parametrize("header, body, codes", [
    ("-n 4", "srun -n 8 true", ["script.too-many-ranks"]), ("-N 1", "srun -N 2 true", ["script.too-many-ranks"]),
    ("-n 2", "mpirun -np 4 true", ["script.too-many-ranks"]), ("-N 2 -n 4", "mpirun -np 2 true", ["script.idle-nodes"]),
    ("-n 2", "OMP_NUM_THREADS=4 srun true", ["script.too-many-threads"]), ("-N 1", "srun -n $N true", ["script.bad-launch"]),
    ("-n 2", "set -u; echo $SLURM_CPUS_PER_TASK", ["script.unset-variable"]),
    ("-n 2", "set -e; . $(dirname $0)/job.sh.env", ["script.file-missing"]),
    ("-n 2", "srun true &", ["script.not-awaited"]), ("-n 1", "cd $(dirname $0); srun true", ["script.file-missing"]),
    ("-n 1", "srun hostname\ncd nowhere", ["script.folder-missing"]),
    ("-n 1", 'if [ -n "$CUDA_VISIBLE_DEVICES" ]; then nonesuch; fi', []),
    ("-n 1", "case $(hostname) in\nnode*) date;;\n*) nonesuch;;\nesac", []),
    ("-d singleton", "cd made-by-an-earlier-job", []), ("-n 1", "cd /scratch/$USER; srun ./there", []),
    ("-n 1", "in=${1:?give an input}", ["script.ends-early"]), ("-n 1", "srun true $'in\\r'", ["script.bad-launch"]),
    ("-n 4", "srun -n 8 --overcommit true", []), ("-N 2 -n 4", "mpirun -np 2 --map-by node true", []),
    ("-n 1", "srun -n $(nproc --all) true", []), ("-n 1", "set -eu; cd $SLURM_TMPDIR; echo $SLURM_JOB_GPUS > x; srun true", []),
    ("-n 1", "set -e; mkdir -p /local/$USER; cd /scratch/$USER/$SLURM_JOB_ID", []), ("-n 1", "nvidia-smi", []),
    ("-n 1", "sbatch job.sh; scancel -u mpi; scontrol update job=1 comment=x; salloc true", []),
])
def test_rehearsal_against_the_request(login, header, body, codes):
    login.head.write(f"{HOME}/job.sh", f"#!/bin/bash\n#SBATCH {header}\n{body}\n")
    held = login.head.run("sbatch --parsable --hold --wrap true").out
    result = login.check("--rehearse", "--", "sbatch", "job.sh")
    assert [code for code, hosts in loud(result)] == codes, result
    assert login.head.root("squeue -h -o %i") == held


def test_options_after_the_script_are_not_sbatchs(login):
    login.head.write(f"{HOME}/job.sh", "#!/bin/sh\ntest $SLURM_NTASKS\n")
    assert loud(login.check("--", "sbatch", "job.sh", "-n", "2")) == [("script.directive-ignored", [])]
