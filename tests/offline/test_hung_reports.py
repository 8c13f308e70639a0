"""--hung without a cluster: its options, and its reports from kept snapshots."""
import pytest

from scenarios import hostile_text, kept
from support import assert_refused

FIFO = kept.snapshot("current", "hung_on_a_fifo.openmpi4")


@pytest.mark.parametrize("arguments, words", [
    ("--stacks hosts", "--stacks needs --hung"), ("--pid 5", "--pid needs --hung"), ("--job 5 hosts", "cannot be combined"),
    ("--watch 5 hosts", "--watch needs --exec or --hung"), ("--watch 5 -- mpirun ./app", "--watch needs --exec"),
    ("--hung --watch 5 --end-stuck", "--end-stuck needs --exec"), ("--exec --end-stuck -- mpirun ./app", "and --watch"),
    ("--exec --watch 5 -- sbatch job.sh", "inside the script"), ("--hung --watch 0", "--watch"),
    ("--hung --watch nan", "--watch"), ("--hung --watch 5 --state s", "cannot be combined"),
    ("--hung hosts", "cannot be combined"), ("--hung --from run", "cannot be combined"), ("--hung --lint", "cannot be combined"),
    ("--hung -- mpirun ./app", "from the running job"), ("--hung --trial", "only looks"), ("--hung --measure", "only looks"),
    ("--hung --skip hung", "cannot be skipped"), ("--hung --pid 0", "--pid"), ("--hung --job=-A", "as squeue or qstat shows it")])
def test_bad_usage(desk, arguments, words):
    assert_refused(desk.run(*arguments.split()), words)


@pytest.mark.parametrize("name", ["text", "json", "junit", "nagios", "html"])
def test_every_format_describes_the_ranks_and_bears_hostile_text(desk, name):
    desk.write("run", FIFO.replace(b"results.fifo", rb"<script>\u001b[31m|\n"))
    shown = desk.run("--from", "run", "--format", name).out
    assert "ranks 0-1,3 are running and send nothing" in shown and "\x1b" not in shown
    assert name not in ("junit", "html") or "<script>" not in shown


def test_prometheus_has_the_state(desk):
    desk.write("run", FIFO)
    assert 'clustercheck_job_state{state="stuck"} 1' in desk.run("--from", "run", "--format", "prometheus").out


def test_schemas(desk):
    desk.write("run", kept.snapshot("current", "hung_in_the_wrong_call.openmpi4"))
    hostile_text.verify_schema("report", desk.check("--from", "run", "--save", "again").out)
    hostile_text.verify_schema("snapshot", desk.read("again"))


def test_other_runs_say_nothing_of_a_job(desk):
    desk.write("run", kept.snapshot("current", "healthy.openmpi4"))
    assert "hung" not in desk.run("--from", "run").out and "job" not in desk.check("--from", "run").report
