"""Real applications and interpreters: a healthy job gets no warning, and a missing script is found."""
import shlex

import pytest

from cluster import HOME
from real_launches import assert_breaks, assert_runs, check
from scenarios.program_faults import MPI4PY_JOB
from support import finding, loud

LINE = "mpirun --hostfile hosts -n 3"
MELT = """lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 5
print "all 3 ranks exchanged data"
"""


@pytest.fixture
def pair(make_cluster):
    cluster = make_cluster(2)
    cluster.list_hosts(cluster.slots, {"node1": 2})
    return cluster


@pytest.mark.parametrize("command", ["lmp -in in.melt -log none", "python3 job.py", "python3 -m mpi4py job.py"])
def test_healthy_application_is_quiet(pair, command):
    pair.head.write(f"{HOME}/in.melt", MELT)
    pair.head.write(f"{HOME}/job.py", MPI4PY_JOB)
    assert assert_runs(pair, f"{LINE} {command}", 3).report["unseen"] == []


def test_script_behind_mpi4py_futures(pair):
    line = f"{LINE} python3 -m mpi4py.futures pool.py"
    assert_breaks(pair, line, 3, "mpi.program-missing")
    pair.head.write(f"{HOME}/pool.py", "import solver\nprint('all 3 ranks exchanged data')\n")
    assert "solver" in finding(assert_breaks(pair, line, 3, "mpi.module-missing"), "mpi.module-missing")["message"]
    pair.head.write(f"{HOME}/solver.py", "")
    assert assert_runs(pair, line, 3).report["unseen"] == [], "mpi4py's library counts, though the script does not name it"
    pair["node1"].root("rm -r /usr/lib/python3/dist-packages/mpi4py")
    assert loud(check(pair, line)) == [("mpi.module-missing", ["node1"])]


def test_script_of_r(pair):
    line = f"{LINE} Rscript --vanilla /var/tmp/job.R"
    pair.head.write("/var/tmp/job.R", "1\n")
    assert pair.type(shlex.split(line)).wait(60).status != 0
    assert loud(check(pair, line)) == [("mpi.program-missing", ["node1"])]
    pair["node1"].write("/var/tmp/job.R", "1\n")
    assert pair.type(shlex.split(line)).wait(60).status == 0
    for healthy in (line, f"{LINE} Rscript -e 'print(1)' gone"):
        result = check(pair, healthy)
        assert (result.status, loud(result)) == (0, []) and "shows no MPI library" in result.report["unseen"][0]
