"""Experiments after a failed trial: what they find, what they leave alone, and how they end."""
import json
import signal

import pytest

from cluster import HOME, launchers, slurm
from cluster.host import wait_until
from real_launches import APP, PATIENT, check, really_launch, with_program
from scenarios.unknown_faults import SYSTEM_PARAMETERS, cause_in, on_one_host_only
from support import finding, loud

LINE = "mpirun --hostfile hosts -n 4 --mca pml ob1 --mca btl tcp,self"


def inquiry_in(cluster):
    return json.loads(cluster.head.read(f"{HOME}/run.json")).get("inquiry")


def failure_in(result):
    return finding(result, "trial.failed")


def break_collectives(host):
    host.append(SYSTEM_PARAMETERS, "\ncoll = nosuch\n")


def test_healthy_launch_makes_no_experiment(cluster):
    assert check(with_program(cluster), f"{LINE} {APP}", "--save", "run.json").status == 0
    assert inquiry_in(cluster) is None


def test_saved_run_has_the_cause_and_no_other_value(cluster):
    cluster.env |= {"OMPI_MCA_op": "nosuch", "UCX_NOTE": "harmless-value", "OMPI_MCA_site_token": "sesame1"}
    on_one_host_only(cluster, "node2", "export DATABASE=sesame2 FI_NOTE=sesame3")
    live = check(with_program(cluster), f"{LINE} -x PASSWORD=sesame4 --mca note sesame5 {APP}", *PATIENT, "--save", "run.json")
    assert cause_in(live) == "OMPI_MCA_op=nosuch"
    assert cluster.check("--from", "run.json").report["findings"] == live.report["findings"]
    saved = cluster.head.read(f"{HOME}/run.json")
    assert "sesame" not in saved and "harmless-value" not in saved
    ran, real = really_launch(cluster, live.report["suggested"]["command"], 4, 40)
    assert ran, real


def test_value_inside_a_cause_is_not_saved(cluster):
    cluster.env["OMPI_MCA_mca_base_env_list"] = "PASSWORD=sesame"
    result = check(with_program(cluster), f"{LINE} -x OMP_NUM_THREADS=1 {APP}", *PATIENT, "--save", "run.json")
    assert cause_in(result) and "sesame" not in result.out + cluster.head.read(f"{HOME}/run.json")


def test_slow_login_of_a_healthy_host_is_no_fault(cluster):
    on_one_host_only(cluster, "node1", "case $BASH_EXECUTION_STRING in *orted*) sleep 4;; esac")
    on_one_host_only(cluster, "node2", "case $BASH_EXECUTION_STRING in *orted*) exit 1;; esac")
    assert loud(check(with_program(cluster), f"{LINE} {APP}", *PATIENT)) == [("trial.failed", ["node2"])]


def test_good_value_is_tried_and_no_file_is_touched(cluster):
    for host in cluster.hosts:
        host.append(SYSTEM_PARAMETERS, f"\nbtl_tcp_eager_limit = {8 if host.name == 'node2' else 65536}\n")
    with_program(cluster).run("hosts")
    listing = f"find /tmp /dev/shm /etc/openmpi {HOME} -type f -exec cksum {{}} + -o -print | sort"
    before = [host.root(listing) for host in cluster.hosts]
    failure = failure_in(check(cluster, f"{LINE} {APP}", *PATIENT))
    assert failure["message"] == (f"the trial launch fails with btl_tcp_eager_limit = 8 in {SYSTEM_PARAMETERS} on node2, "
                                  "and runs with the other hosts' value")
    assert "set btl_tcp_eager_limit to 65536" in failure["fix"]
    cluster.await_no_leftovers()
    assert [host.root(listing) for host in cluster.hosts] == before


def test_experiment_outranks_the_guess_of_two_hosts(make_cluster):
    pair = with_program(make_cluster(2))
    pair["node1"].root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_btl_tcp.so")
    result = check(pair, f"mpirun --hostfile hosts -n 2 --mca pml ob1 {APP}", *PATIENT)
    assert loud(result) == [("trial.failed", ["node1"])] and "mca_btl_tcp.so missing" in cause_in(result)


def test_several_programs(cluster):
    break_collectives(cluster["node3"])
    result = check(with_program(cluster), f"mpirun --hostfile hosts -n 1 {APP} : -n 3 {APP}", *PATIENT)
    assert "runs on head,node[1-2]" in str(failure_in(result)) and "coll = nosuch" in cause_in(result)


def test_trial_without_a_launch_line(cluster):
    break_collectives(cluster["node3"])
    result = cluster.check("hosts", "--trial", *PATIENT)
    assert loud(result) == [("trial.failed", ["node3"])] and "coll = nosuch" in cause_in(result)


@pytest.mark.parametrize("command, variable", [("srun --mpi=pmix", "SRUN_CPUS_PER_TASK=64"),
                                               ("mpirun", "OMPI_MCA_plm_slurm_args=--hint")])
def test_in_a_slurm_job_no_experiment_submits_another(make_cluster, command, variable):
    cluster = with_program(make_cluster(5))
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    break_collectives(cluster["node3"])
    result = check(cluster, f"{command} {APP}", *PATIENT)
    assert loud(result) == [("trial.failed", ["node3"])] and "runs on node[1-2,4]" in str(failure_in(result))
    assert "coll = nosuch" in cause_in(result)
    cluster["node3"].replace(SYSTEM_PARAMETERS, "coll = nosuch", "")
    assert cause_in(check(cluster, f"env {variable} {command} {APP}", *PATIENT)) == variable
    assert cluster.head.root("squeue -h -t all -o %i").split() == [cluster.env["SLURM_JOB_ID"]]


def test_setting_that_keeps_a_launch_out_of_slurm_is_never_left_out(cluster):
    slurm.start_slurm(cluster, sshd=True)
    cluster.head.append(SYSTEM_PARAMETERS, "\nplm = slurm\n")
    result = check(with_program(cluster), f"{LINE} --mca plm rsh --mca coll nosuch {APP}", *PATIENT, "--save", "run.json")
    assert cause_in(result) == "--mca coll nosuch"
    assert not [one for one in inquiry_in(cluster)["suspects"] if "plm" in one["name"]]
    assert cluster.head.root("squeue -h -t all") == ""


def test_failure_that_does_not_recur_has_no_cause(cluster):
    on_one_host_only(cluster, "node2", "case $BASH_EXECUTION_STRING in *orted*) mkdir ~/once 2>/dev/null && exit 1;; esac")
    result = check(with_program(cluster), f"{LINE} {APP}", *PATIENT)
    assert "only now and then" in failure_in(result)["message"] and result.report["bad_hosts"] == []


def delay_all_but_first_daemon(cluster):
    """The trial fails at once, and the first experiment that has node1 then waits."""
    cluster.head.append(f"{HOME}/.bashrc", 'case $HOSTNAME:$BASH_EXECUTION_STRING in node2:*orted*) exit 1;;\n'
                        'node1:*orted*) mkdir ~/first 2>/dev/null || { touch ~/waiting; sleep 600; };; esac\n')
    return ["--", *launchers.launch_line(with_program(cluster))]


def test_interrupt_gives_what_is_known_and_launches_nothing(cluster):
    run = cluster.start("--exec", "--timeout", "100", *delay_all_but_first_daemon(cluster))
    wait_until(cluster.head.path(f"{HOME}/waiting").exists, "an experiment to wait", 90)
    run.signal(signal.SIGINT)
    result = run.wait()
    assert result.status == -signal.SIGINT and "error[trial.failed]" in result.err and "by a signal" in result.err
    assert result.out == ""
    cluster.await_no_leftovers()
    assert not [path for host in cluster.hosts for path in host.path("/tmp").glob(".clustercheck-trial-*")]


def test_deadline_gives_what_is_known(cluster):
    result = cluster.check("--timeout", "100", "--deadline", "20", *delay_all_but_first_daemon(cluster))
    assert result.status == 1 and "by --deadline" in str(failure_in(result))
    cluster.await_no_leftovers()


def test_experiments_end_after_three_timeouts(cluster):
    line = delay_all_but_first_daemon(cluster)
    cluster.head.replace(f"{HOME}/.bashrc", "sleep 600", "while :; do /bin/true; done")
    result = cluster.check("--timeout", "5", *line)
    assert "three times --timeout" in str(failure_in(result))
    cluster.await_no_leftovers()
