"""--image --trial: who launches, where, and what stays untouched."""
import signal

import pytest

from cluster import open_hpc
from cluster.gate import GATE, as_root, with_image
from cluster.host import wait_until
from cluster.open_hpc import MPICH, OPEN_MPI, PUBLIC, UCX
from scenarios.image_damage import MPICH_MODULE, OPEN_MPI_MODULE
from support import assert_refused, finding, loud

pytestmark = pytest.mark.needs("openmpi5", "mpich5")
BOTH_USERS = pytest.mark.parametrize("user", ["root", "mpi"])
SANDBOX_USER = 60999


@pytest.fixture
def builder(make_cluster):
    return with_image(make_cluster, "open_hpc")


@pytest.fixture
def debian(make_cluster):
    return with_image(make_cluster, "debian")


def test_nothing_runs_unasked(debian):
    debian.head.write("/image/etc/profile.d/site.sh", "exec sleep 1000\n")
    result = debian.run(*GATE, user="root", cwd="/", seconds=20)
    assert result.status == 0 and "nothing was launched: add --trial" in result.out
    assert as_root(debian, "--trial", "--skip", "trial").report["trial"]["result"] == "not_run"
    assert_refused(debian.run(*GATE, "--trial", "--skip", "mpi"), "needs the check mpi")


@BOTH_USERS
def test_each_mpi_is_launched_and_nothing_changes(builder, user):
    head = builder.head
    state = "find /run/upper /tmp /var/tmp /dev/shm /root /home -printf '%p %s %m\\n'; cat /proc/1/mounts; hostname; ipcs"
    before = head.root(f"mkdir -m 777 /run/out; {state}")
    result = builder.check(*GATE, "--trial", "--save", "/run/out/run.json", user=user, cwd="/")
    assert (result.status, result.report["trial"]["summary"]) == (0, "a trial launch of 2 ranks passed with 2 MPIs")
    assert head.root(state) == before and not head.processes() and not head.processes(SANDBOX_USER)
    assert builder.check("--from", "/run/out/run.json").report["trial"] == result.report["trial"]


PROBING = """say() { echo "$1: $2"; }
{ say user "$(id -un) $(id -G)"; say rights "$(grep CapEff /proc/self/status)"; say devices "$(ls /sys/class/net)"
  say processes "$(cat /proc/[0-9]*/comm | grep -c sshd)"; say secret "$SECRET"
  for file in /new /etc/new /etc/hosts /opt/open/new /opt/open/file /opt/open/mounted/new /tmp/new /dev/shm/new "$HOME/new"; do
    (echo >> "$file") 2>/dev/null && say wrote "$file"
  done
} > /tmp/said
"""


@BOTH_USERS
def test_what_the_images_code_can_reach(debian, user):
    head = debian.head
    head.root("cd /image/opt; mkdir -m 777 open open/mounted; install -m 666 /dev/null open/file; mount -t tmpfs t open/mounted")
    head.write("/image/etc/profile.d/site.sh", PROBING)
    head.write("/image/usr/bin/orterun", "#!/bin/sh\ncat /tmp/said; exit 1\n", 0o755)
    result = debian.check(*GATE, "--trial", user=user, cwd="/", env={"SECRET": "of the pipeline"})
    said = finding(result, "trial.failed")["details"][1]["text"]
    assert said.replace("HIDDEN", "").split()[:4] == ["user:", "clustercheck", "60999", "rights:"], said
    assert said.endswith("0000000000000000 devices: lo processes: 0 secret: wrote: /tmp/new wrote: /dev/shm/new "
                         "wrote: /run/home/new"), said
    assert head.root("find /image/opt/open /image/tmp /tmp /dev/shm -name new") == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_run(debian, number):
    head = debian.head
    head.write("/image/etc/profile.d/site.sh", "setsid sleep 1000 &\nsleep 1000\n")
    run = debian.start(*GATE, "--trial", user="root", cwd="/")
    wait_until(lambda: len(head.processes(SANDBOX_USER)) == 3, "the profile to hang")
    run.signal(number)
    assert run.wait().status != 0
    wait_until(lambda: not head.processes(SANDBOX_USER), "the sandbox to end")


def test_image_that_a_user_has_unpacked_is_not_theirs_to_the_trial(debian):
    head = debian.head
    head.write("/image/usr/local/bin/agent", '#!/bin/sh\nexec "$@"\n', 0o755)
    head.append("/image/etc/openmpi/openmpi-mca-params.conf", "\norte_fork_agent = /usr/local/bin/agent\n")
    head.root("mkdir /run/own; cp -a /image /run/own; chown -R mpi: /run/own/image")
    gate = ["--image", "--root", "/run/own/image", "--trial"]
    assert debian.check(*gate).report["verdict"] == "pass"
    head.root("chmod 700 /run/own/image/usr/local/bin/agent")
    assert loud(debian.check(*gate)) == [("trial.failed", ["head"])]


def test_where_namespaces_are_refused_the_run_is_incomplete(builder):
    without_user_namespaces = ["unshare", "-r", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"', "sh"]
    without_privileges = ["setpriv", "--bounding-set=-sys_admin"]
    for user, prefix, words in (("mpi", without_user_namespaces, "user namespaces"),
                                ("root", without_privileges, "root may not make namespaces")):
        result = builder.head.run([*prefix, "clustercheck", *GATE, "--trial", "--format", "json"], user=user, cwd="/")
        assert (result.status, result.report["verdict"]) == (1, "incomplete") and words in result.report["unseen"][0]


def test_without_root_option_the_running_system_is_tried_as_nobody(debian):
    head = debian.head
    head.write("/image/etc/profile.d/site.sh", "id -un > /var/tmp/who\n")
    head.root("cp /usr/local/bin/clustercheck /image; for folder in proc dev sys; do mount --rbind /$folder /image/$folder; done")
    result = head.run(["chroot", "/image", "/clustercheck", "--image", "--trial", "--format", "json"], user="root", cwd="/")
    assert (result.status, result.report["trial"]["result"], head.read("/image/var/tmp/who")) == (0, "passed", "nobody\n")
    assert head.root("ls -A /image/tmp") == ""


def test_experiments_name_the_modules_setting(builder):
    builder.head.append(f"/image/{OPEN_MPI_MODULE}", "setenv OMPI_MCA_pml yalla\nsetenv LICENSE_TOKEN hunter2hunter2\n")
    result = as_root(builder, "--trial", "--save", "/run/run.json")
    failure = finding(result, "trial.failed")
    assert "OMPI_MCA_pml=yalla" in failure["message"] and OPEN_MPI in str(failure), failure
    assert "hunter2" not in result.out + builder.head.read("/run/run.json")
    assert as_root(builder, "--trial", "--redact").status == 1


def test_fault_that_the_files_show_is_reported_once(builder):
    builder.head.root(f"rm /image{MPICH}/lib/libmpi.so.12; chmod 755 /image/tmp")
    assert sorted(loud(as_root(builder, "--trial"))) == [("mpi.image-incomplete", ["head"]), ("system.closed-to-users", ["head"])]


def test_failure_with_guessed_settings_is_no_error_and_no_pass(builder):
    builder.head.root(f"cd /image; mv .{UCX} srv; echo 'source /etc/ucx.tcl' >> {MPICH_MODULE};"
                      f"rm -r .{OPEN_MPI} {OPEN_MPI_MODULE}")
    result = as_root(builder, "--trial")
    assert (result.status, result.report["verdict"]) == (1, "incomplete")
    assert finding(result, "trial.failed")["severity"] == "warning"


LUA_MODULE = f"""local base = "{MPICH}"
prepend_path("PATH", pathJoin(base, "bin"))
prepend_path("LD_LIBRARY_PATH", pathJoin(base, "lib"))
family("MPI")
"""


@pytest.mark.parametrize("line, is_fit", [
    ('try_load("ucx")', True), ('load_any("ucx", "other")', True), ('load(atleast("ucx", "1.0"))', True),
    ('source_sh("bash", "/opt/ucx.sh")', True), ('try_load("ucx-ng")', False), ('load(atleast("ucx", "9.0"))', False)])
def test_the_images_own_lmod_is_asked(debian, line, is_fit):
    head = debian.head
    head.root("rm /image/usr/bin/orte* /image/usr/bin/ompi_info")
    head.root(f"cp -a {open_hpc.folder()}/opt/ohpc /image/opt; cd /image; rm -r {MPICH_MODULE} {OPEN_MPI_MODULE} .{OPEN_MPI}")
    head.write(f"/image/{MPICH_MODULE}.lua", LUA_MODULE + line + "\n")
    head.write("/image/opt/ucx.sh", f"export LD_LIBRARY_PATH={UCX}/lib:$LD_LIBRARY_PATH\n")
    head.root(f"rm -f /image/usr/lib/*/libuc[mpst].so*; echo {PUBLIC}/modulefiles >> /image/etc/lmod/modulespath")
    by_reading, by_trial = as_root(debian), as_root(debian, "--trial")
    assert loud(by_reading) == [] and "5.0.2.lua has commands" in str(by_reading.report["unseen"])
    assert (by_trial.status, loud(by_trial)) == (int(not is_fit), [("trial.failed", ["head"])] * (not is_fit)), by_trial.out


def test_module_command_that_fails_gives_no_secret_away(builder):
    builder.head.write("/image/etc/environment", "LICENSE_TOKEN=swordfish99\n")
    builder.head.write("/image/etc/profile.d/site.sh", 'module() { echo "refused $LICENSE_TOKEN" >&2; return 1; }\n')
    result = as_root(builder, "--trial")
    assert result.status == 1 and "refused HIDDEN" in result.out and "swordfish" not in result.out
