"""What hides behind the first word of the program: wrappers, scripts, Python, and files that cannot load."""
import textwrap

from cluster import HOME, launchers

from .launch_faults import link_with_solver
from .scenario import scenario

NODES = "node1 node2 node3"
EVERYONE = "head " + NODES
SITE_PACKAGES = "/usr/local/lib/python3.11/dist-packages"


def python_job(cluster, imports="", shebang="#!/usr/bin/env python3\n"):
    """A script that does its own imports and then becomes the MPI program."""
    return f"{shebang}import os\n{imports}\nos.execv({cluster.program!r}, ['alltoall'])\n"


MPI4PY_JOB = textwrap.dedent("""\
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    ranks = world.allreduce(1)
    if world.rank == 0:
        print(f"all {ranks} ranks exchanged data", flush=True)
    """)


def make_environment(host, folder, modules=()):
    host.root(["/usr/bin/python3", "-m", "venv", "--without-pip", folder])
    for name in modules:
        host.write(f"{folder}/lib/python3.11/site-packages/{name}.py", "")


def pass_path(cluster):
    if cluster.launcher.is_open_mpi:
        cluster.launch_options = [*cluster.launcher.options, "-x", "PATH"]


def put_first_on_path(cluster, folder):
    cluster.env["PATH"] = f"{folder}:{cluster.env.get('PATH', launchers.USER_PATH)}"


def install_as(cluster, path):
    for host in cluster.hosts:
        host.write(path, launchers.alltoall(cluster.launcher.name), 0o755)


@scenario(with_line=True, shared_home=False)
def script_copied_everywhere(cluster):
    for host in cluster.hosts:
        make_environment(host, f"{HOME}/venv", ["solver"])
        host.write(f"{HOME}/train.py", python_job(cluster, "import solver"))
    put_first_on_path(cluster, f"{HOME}/venv/bin")
    pass_path(cluster)
    cluster.command = ["python3", "train.py"]


@scenario(with_line=True)
def solver_path_in_bashrc(cluster):
    install_as(cluster, "/opt/solver/bin/solve")
    cluster.head.write(f"{HOME}/.bashrc", "export PATH=/opt/solver/bin:$PATH\ncase $- in *i*) ;; *) return;; esac\n")
    put_first_on_path(cluster, "/opt/solver/bin")
    cluster.command = ["solve"]


@scenario(("error", "error", "no error", "no error", "no error", "no error"), NODES, "mpi.program-missing", with_line=True)
def solver_on_interactive_path(cluster):
    solver_path_in_bashrc(cluster)
    cluster.head.write(f"{HOME}/.bashrc", "case $- in *i*) ;; *) return;; esac\nexport PATH=/opt/solver/bin:$PATH\n")


@scenario("no error", NODES, "mpi.program-differs", with_line=True)
def program_built_on_each_host(cluster):
    for host in cluster.hosts:
        host.write(cluster.program, launchers.alltoall(cluster.launcher.name, f"-Wl,-rpath,/build/{host.name}"), 0o755)


@scenario(with_line=True)
def program_behind_wrappers(cluster):
    cluster.command = ["env", "X=1", "nice", "-n", "5", "stdbuf", "-oL", "numactl", "--localalloc", "taskset", "-c", "0,1",
                       cluster.program]


@scenario(with_line=True)
def shell_script_sets_the_library_path(cluster):
    link_with_solver(cluster, "/opt/solver", cluster.hosts)
    cluster.head.write(f"{HOME}/job.sh", f"#!/bin/bash\nexport LD_LIBRARY_PATH+=:/opt/solver\nexec {cluster.program}\n", 0o755)
    cluster.command = ["./job.sh"]


@scenario(("warning", "warning", "warning"), EVERYONE, "tcp.duplicate-address", with_line=True)
def shell_script_chooses_the_network(cluster):
    cluster.add_docker0(running=True)
    cluster.head.write(f"{HOME}/job.sh", "#!/bin/sh\nexport OMPI_MCA_btl_tcp_if_include=eth0 UCX_NET_DEVICES=eth0 "
                                         f"FI_TCP_IFACE=eth0\nexec {cluster.program}\n", 0o755)
    cluster.command = ["./job.sh"]


@scenario(with_line=True)
def python_extends_its_own_path(cluster):
    cluster.head.write(f"{HOME}/lib/helper.py", "")
    cluster.head.write(f"{HOME}/train.py", python_job(cluster, "import sys\nsys.path.insert(0, 'lib')\nimport helper\n"
                                                               "try:\n import optional\nexcept ImportError:\n pass"))
    cluster.command = ["python3", "-u", "train.py"]


@scenario(("quiet", None, None), with_line=True)
def mpi4py_healthy(cluster):
    cluster.head.write(f"{HOME}/job.py", MPI4PY_JOB)
    cluster.command = ["python3", "-m", "mpi4py", "job.py"]


@scenario(("error", None, None), "head", "mpi.wrong-family", with_line=True, curable=False, needs=["mpi4py"])
def mpi4py_of_other_mpi(cluster):
    cluster.head.write(f"{HOME}/job.py", MPI4PY_JOB)
    cluster.command = [f"{launchers.PACKAGES}/mpi4py/bin/python", "job.py"]


@scenario((None, "error", None), "head", "trial.failed mpi.wrong-family trial.libraries-differ", with_line=True,
          curable=False)
def program_of_other_open_mpi(cluster):
    launchers.install_program(cluster, launchers.alltoall("openmpi4"))


@scenario("error", "head", "mpi.wrong-family", with_line=True, curable=False)
def program_of_other_mpi_behind_env(cluster):
    launchers.install_program(cluster, launchers.alltoall("mpich" if cluster.launcher.is_open_mpi else "openmpi4"))
    cluster.command = ["env", "X=1", cluster.program]


@scenario("error", NODES, "mpi.program-missing", with_line=True, shared_home=False)
def script_on_head_only(cluster):
    cluster.head.write(f"{HOME}/train.py", python_job(cluster))
    cluster.command = ["python3", "train.py"]


@scenario("error", "node2", "mpi.module-missing", with_line=True)
def python_module_missing(cluster):
    for host in cluster.hosts:
        if host.name != "node2":
            host.write(f"{SITE_PACKAGES}/solver.py", "")
    cluster.head.write(f"{HOME}/train.py", python_job(cluster, "import solver"))
    cluster.command = ["python3", "train.py"]


@scenario(("error", "error", "quiet"), NODES, "mpi.module-missing", with_line=True)
def environment_active_on_head_only(cluster):
    make_environment(cluster.head, f"{HOME}/venv", ["solver"])
    put_first_on_path(cluster, f"{HOME}/venv/bin")
    cluster.head.write(f"{HOME}/train.py", python_job(cluster, "import solver"), 0o755)
    cluster.command = ["./train.py"]


@scenario(("warning", "warning", "quiet"), NODES, "mpi.interpreter-differs", with_line=True)
def other_python_on_the_nodes(cluster):
    environment_active_on_head_only(cluster)
    cluster.head.write(f"{HOME}/train.py", python_job(cluster), 0o755)


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def interpreter_missing(cluster):
    for host in cluster.hosts:
        if host.name != "node2":
            make_environment(host, "/opt/venv")
    cluster.head.write(f"{HOME}/train.py", python_job(cluster, shebang="#!/opt/venv/bin/python3\n"), 0o755)
    cluster.command = ["./train.py"]


@scenario("error", EVERYONE, "mpi.library-missing", with_line=True, curable=False)
def script_with_crlf(cluster):
    cluster.head.write(f"{HOME}/train.py", python_job(cluster).replace("\n", "\r\n"), 0o755)
    cluster.command = ["./train.py"]


@scenario(("error", "error", "quiet"), EVERYONE, "mpi.program-not-executable", with_line=True, curable=False)
def script_without_interpreter_line(cluster):
    cluster.head.write(f"{HOME}/job", f"exec {cluster.program}\n", 0o755)
    cluster.command = ["./job"]


@scenario("error", EVERYONE, "mpi.program-missing", with_line=True, curable=False)
def missing_behind_taskset(cluster):
    cluster.command = ["taskset", "-c", "0,1", "./nope"]


@scenario("error", EVERYONE, "mpi.program-missing", with_line=True, curable=False)
def missing_behind_bash(cluster):
    cluster.command = ["bash", "-c", "./nope"]


@scenario("error", "node2", "mpi.program-missing", with_line=True)
def numactl_missing(cluster):
    cluster["node2"].root("rm /usr/bin/numactl")
    cluster.command = ["numactl", "--localalloc", cluster.program]


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def library_truncated(cluster):
    link_with_solver(cluster, "/usr/lib", cluster.hosts)
    cluster["node2"].root("truncate -s 3000 /usr/lib/libsolver.so")


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def program_truncated(cluster):
    cluster["node2"].root(["truncate", "-s", "5000", cluster.program])


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def program_empty(cluster):
    cluster["node2"].root(["truncate", "-s", "0", cluster.program])


@scenario(with_line=True)
def program_unreadable_on_one_host(cluster):
    cluster["node2"].root(["chmod", "711", cluster.program])


@scenario("error", "node2", "mpi.library-missing", with_line=True)
def unreadable_program_lacks_library(cluster):
    link_with_solver(cluster, "/usr/lib", [host for host in cluster.hosts if host.name != "node2"])
    for host in cluster.hosts:
        host.root(["chmod", "711", cluster.program])
