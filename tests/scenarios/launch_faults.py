"""Faults of the software environment, judged for an exact launch line."""
import re
import tempfile
from pathlib import Path

from cluster import HOME, hardware, launchers

from .healthy import add_system_parameter, unbind
from .scenario import scenario


@scenario(("error", "no error", "no error", "no error", "no error", "no error"),
          "node2", "mpi.daemon-missing", with_line=True)
def orted_not_in_path(cluster):
    cluster["node2"].root("mkdir -p /opt/mpi/bin; mv /usr/bin/orted /opt/mpi/bin")
    cluster["node2"].write("/etc/profile.d/mpi.sh", "PATH=/opt/mpi/bin:$PATH\n")


@scenario("error", "node2", "limits.open-files", with_line=True)
def nofile_low(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=16)
    cluster["node2"].start_sshd(wrapper="prlimit --nofile=48")
    cluster.list_hosts(cluster.slots, {"node2": 12})
    unbind(cluster)


@scenario(("no error", "error", "no error", "no error", "no error", "no error"),
          "node2", "mpi.shell-mismatch", with_line=True)
def login_shell_differs(cluster):
    cluster["node2"].set_shell("/bin/tcsh")


@scenario(("no error", "error", "no error"), "head", "mpi.shell-mismatch", with_line=True)
def login_shell_of_head_differs(cluster):
    cluster.head.set_shell("/bin/tcsh")


@scenario(("quiet", "quiet", "error"), "head node1 node2 node3", "mpi.program-missing", with_line=True, curable=False)
def program_named_without_a_path(cluster):
    cluster.cwd, cluster.program = "/opt/app", "alltoall"


@scenario(with_line=True)
def mpirun_is_a_wrapper_script(cluster):
    path = cluster.env.get("PATH", "/usr/local/bin:/usr/bin")
    cluster.head.write("/opt/wrappers/mpirun", f'#!/bin/sh\nPATH={path} exec mpirun "$@"\n', 0o755)
    cluster.env["PATH"] = "/opt/wrappers:" + path


@scenario(("error", "no error", "no error", "no error", "no error", "no error"),
          "node2", "mpi.daemon-version", with_line=True)
def old_orted_first_in_path(cluster):
    for name, script in {"orted": "echo 'orted: Error: unknown option' >&2; exit 1",
                         "mpirun": "echo 'mpirun (Open MPI) 1.10.7'", "ompi_info": "echo 'Open MPI: 1.10.7'"}.items():
        cluster["node2"].write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)


@scenario((None, "error", "error", None, "error", "error"), "node2", "mpi.daemon-version", with_line=True)
def daemon_version_differs(cluster):
    file = Path(cluster.launcher.prefix, "lib/libprrte.so" if cluster.launcher.is_open_mpi else "bin/hydra_pmi_proxy").resolve()
    relabelled = re.sub(rb"(\0\d\.\d\.\d*)(\d)\0", lambda found: found[1] + b"%d\0" % (int(found[2]) ^ 1),
                        file.read_bytes())
    cluster["node2"].write("/opt/relabelled", relabelled, 0o755)
    cluster["node2"].root(["mount", "--bind", "/opt/relabelled", file])


@scenario(("error", "quiet", "quiet"), "node2", "mpi.daemon-cannot-load mpi.library-missing", with_line=True)
def daemon_library_missing(cluster):
    cluster["node2"].root("rm /usr/lib/*/libopen-rte.so.*")


@scenario("error", "head", "mpi.wrong-family", with_line=True, curable=False)
def program_of_other_mpi(cluster):
    launchers.install_program(cluster, launchers.alltoall("mpich" if cluster.launcher.is_open_mpi else "openmpi4"))


@scenario("error", "node2", "mpi.program-missing", with_line=True)
def program_missing(cluster):
    cluster["node2"].root(["rm", cluster.program])


@scenario("error", "node2", "mpi.program-not-executable", with_line=True)
def program_not_executable(cluster):
    cluster["node2"].root(["chmod", "-x", cluster.program])


@scenario("warning", "node2", "mpi.program-differs", with_line=True)
def program_is_older_build(cluster):
    cluster["node2"].write(cluster.program, launchers.alltoall(cluster.launcher.name, "-O1"), 0o755)


def link_with_solver(cluster, folder, hosts):
    library = launchers.compile_c("int solve(void) { return 1; }", "cc", "-shared", "-fPIC", "-Wl,-soname,libsolver.so")
    top = cluster.launcher.root.folder() if cluster.launcher.root else ""  # of the compiler's files
    with tempfile.NamedTemporaryFile(suffix=".so", dir=f"{top}/tmp") as file:
        file.write(library)
        file.flush()
        program = launchers.alltoall(cluster.launcher.name, "-Wl,--no-as-needed", file.name.removeprefix(str(top)))
        launchers.install_program(cluster, program)
    for host in hosts:
        host.write(f"{folder}/libsolver.so", library)


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def library_missing(cluster):
    link_with_solver(cluster, "/usr/lib", [host for host in cluster.hosts if host.name != "node2"])


@scenario(("error", "error", "quiet"), "node1 node2 node3", "mpi.library-missing", with_line=True)
def library_path_not_passed_on(cluster):
    link_with_solver(cluster, "/opt/solver", cluster.hosts)
    cluster.env["LD_LIBRARY_PATH"] = "/opt/solver"


def fill(host, folder):
    host.root(f"mount -o remount,size=1m {folder}; cat /dev/zero > {folder}/filler || true")


@scenario(("error", "error", "no error", "no error", "no error", "no error"), "node2", "paths.full", with_line=True)
def tmp_full(cluster):
    fill(cluster["node2"], "/tmp")


@scenario(("no error", "no error", "error", "warning or error!", "error", "no error"), "node2", "paths.full", with_line=True)
def shm_tiny(cluster):
    cluster["node2"].root("mount -o remount,size=1m /dev/shm")
    cluster.list_hosts(cluster.slots, {"node2": 2})
    if cluster.launcher.is_open_mpi:
        cluster.launch_options = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,vader,self"]


@scenario(("error!", "error!", "error", "error!", "error", "error"), "node2", "paths.cwd-missing", with_line=True)
def cwd_missing(cluster):
    cluster.cwd = "/scratch/job"
    for host in cluster.hosts:
        if host.name != "node2":
            host.root(["mkdir", "-p", cluster.cwd])


@scenario("error", "node2", "paths.hung-mount", with_line=True)
def cwd_mount_hangs(cluster):
    cwd_missing(cluster)
    hardware.hang_mount(cluster["node2"], "/scratch")


@scenario(("error", "error", "quiet"), "head", "mpi.more-ranks-than-slots", with_line=True)
def more_ranks_than_slots(cluster):
    cluster.slots["node3"] = 2


@scenario(("error", "error", None), "head node1 node2 node3", "mpi.more-ranks-than-cores", with_line=True, curable=False)
def more_cores_per_rank_than_cores(cluster):
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2)
    cluster.launch_options = [*cluster.launcher.options, "--map-by", "node:PE=4"]


@scenario(("error", "error", None), "head node1 node2 node3", "tcp.bad-setting", with_line=True, curable=False)
def ucx_forced_without_rdma(cluster):
    cluster.launch_options = ["--mca", "pml", "ucx"]


@scenario((None, None, "quiet"), with_line=True)
def dead_host_gets_no_ranks(cluster):
    cluster["node3"].stop_sshd()
    del cluster.slots["node3"]


@scenario(("error", "error", None), "head node1 node2 node3", "tcp.bad-setting", with_line=True)
def both_interface_names_included(cluster):
    cluster["node2"].root("ip link set eth0 down; ip link set eth0 name eno1 up")
    cluster.launch_options = [*cluster.launcher.options, "--mca", "btl_tcp_if_include", "eth0,eno1"]


@scenario(("error", "error", None), "head node1 node2 node3", "tcp.bad-setting", with_line=True, curable=False)
def include_meets_exclude(cluster):
    add_system_parameter(cluster, "btl_tcp_if_exclude = lo,docker0")
    cluster.launch_options = [*cluster.launcher.options, "--mca", "btl_tcp_if_include", "eth0"]


@scenario(("error", "error", None), "head node1 node2 node3", "tcp.bad-setting", with_line=True, curable=False)
def no_transport_between_hosts(cluster):
    cluster.launch_options = ["--mca", "pml", "ob1", "--mca", "btl", "vader,self"]


@scenario(("no error", "no error", "error", "no error", "error", "error"),
          "head", "trial.failed", with_line=True, curable=False)
def ucx_transports_absent(cluster):
    cluster.env["UCX_TLS"] = "rc,sm,self"


@scenario(("error", "error", None), "head", "mpi.more-ranks-than-slots", with_line=True, curable=False)
def more_ranks_than_per_node(cluster):
    cluster.list_hosts(cluster.slots, {"node1": 2, "node2": 2})
    cluster.launch_options = [*cluster.launcher.options, "-N", "1"]


@scenario("error", "head", "ssh.no-client", with_line=True, curable=False)
def no_ssh_client(cluster):
    cluster.head.root("rm -f /usr/bin/ssh /usr/bin/rsh")


@scenario(("error", "error", "quiet", "quiet", "quiet", "quiet"), "node2", "ssh.no-client")
def no_ssh_client_on_a_node(cluster):
    cluster["node2"].root("rm -f /usr/bin/ssh /usr/bin/rsh")


@scenario(("error", "no error", None), "head", "ssh.bad-remote-shell", with_line=True, curable=False)
def rsh_agent_disabled(cluster):
    cluster.head.write(f"{HOME}/.openmpi/mca-params.conf", "plm_rsh_agent = sh\n")


@scenario(("error", "error", "no error", "no error", "no error", "no error"), "head", "mpi.running-as-root", with_line=True)
def root_not_allowed(cluster):
    for host in cluster.hosts:
        host.root(f"rm -rf /root/.ssh /root/.bashrc; cp -r {HOME}/.ssh /root; chmod 700 /root")
    cluster.user = "root"


@scenario("warning, fails", "node1 node2 node3", "trial.stack-differs", with_line=True)
def stack_raised_on_head_only(cluster):
    launchers.install_program(cluster, launchers.alltoall(cluster.launcher.name, "-DSTACK_BYTES=16000000"))
    cluster.stack_limit = "unlimited"


@scenario(("warning, fails", "warning, fails", "no error", "no error", "no error", "no error"),
          "node1 node2 node3", "trial.variable-not-passed", with_line=True)
def variable_not_forwarded(cluster):
    launchers.install_program(cluster, launchers.alltoall(cluster.launcher.name, '-DNEEDED_VARIABLE="OMP_NUM_THREADS"'))
    cluster.env["OMP_NUM_THREADS"] = "1"


@scenario(("error", "error", "error"), "node1", "hostfile.wrong-dialect", with_line=True)
def hostfile_in_other_dialect(cluster):
    lines = cluster.head.read(f"{HOME}/hosts").splitlines()
    lines[1] = "node1:1" if cluster.launcher.is_open_mpi else "node1 slots=1"
    cluster.head.write(f"{HOME}/hosts", "\n".join(lines) + "\n")
