"""--hung takes nothing from a process that is not wholly ours, and no system tool from the job's PATH."""
import pytest

from cluster import HOME, launchers
from cluster.host import wait_until
from cluster.live_jobs import install_stuck, start_stuck
from support import assert_refused
from test_user_code import assert_nothing_ran

SET_UID = """#define _GNU_SOURCE
#include <unistd.h>
int main(int count, char** words) { if (ALL_IDS) setresuid(0, 0, 0); pause(); }"""
OWN_PATH = {"PATH": f"{HOME}/bin:{launchers.USER_PATH}"}


def plant_tools(cluster, *names):
    for name in names:
        cluster.head.write(f"{HOME}/bin/{name}", f'#!/bin/sh\necho "$0" >> {HOME}/ran\nexec /usr/bin/{name} "$@"\n', 0o755)


@pytest.mark.parametrize("all_ids", [0, 1], ids=["effective id", "all ids"])
def test_root_ignores_a_users_set_uid_process(machine, all_ids):
    plant_tools(machine, "getent", "mpirun", "ssh")
    machine.head.write("/opt/mpirun", launchers.compile_c(SET_UID, "cc", "-w", f"-DALL_IDS={all_ids}"), 0o4755)
    machine.head.start(["bash", "-c", "exec -a mpirun /opt/mpirun -n 1 hostname"], env=OWN_PATH)

    def process():
        return next((pid for pid, words in (machine.head.processes(0) | machine.head.processes()).items()
                     if words.startswith("mpirun")), None)

    wait_until(lambda: process() and f"Uid:\t{0 if all_ids else 4242}\t0" in machine.head.read(f"/proc/{process()}/status"),
               "the process to be root's")
    assert_refused(machine.run("--hung", user="root"), "no mpirun")
    assert_refused(machine.run("--hung", "--pid", str(process()), user="root"), "set-uid")
    assert_nothing_ran(machine, "as root")


@pytest.mark.spinning
def test_system_tools_do_not_come_from_the_jobs_path(make_cluster):
    cluster = install_stuck(make_cluster(2))
    cluster.env |= OWN_PATH
    start_stuck(cluster, "compute", "0")
    plant_tools(cluster, "getent", "ssh", "rpm", "scontrol")
    cluster.env = {}
    result = cluster.check("--hung")
    assert (result.status, result.report["job"]["ranks"]) == (0, 2)
    assert_nothing_ran(cluster, "from the job's PATH")
