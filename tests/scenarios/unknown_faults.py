"""Failures that no rule knows, and that only the trial launch shows. Do not add rules for them."""
import re

from cluster import HOME
from support import finding

from .scenario import scenario

OPEN_MPI = ("error", "error", None)
MPICH = (None, None, "error")
OPEN_MPI_4 = ("error", None, None)


# By scenario, a pattern for the cause that the finding must name. None where no experiment can show it.
CAUSES = {}


def unknown(demands, culprits, cause, curable=False, **cluster_options):
    def declare(plant):
        CAUSES[plant.__name__] = cause
        return scenario(demands, culprits, "trial.failed", with_line=True, curable=curable, **cluster_options)(plant)
    return declare


def cause_in(result):
    """What the report says that the launch fails with, or None."""
    failure = finding(result, "trial.failed")
    shown = re.fullmatch(r"the trial launch \w+ with (.*), and runs with.*", failure["message"])
    # An option that can be translated needs no experiment.
    shown = shown or ("in its place" in failure["fix"] and re.match(r"(\S+) is an option of", failure["details"][0]["text"]))
    return shown[1] if shown else None


def verify_cause(name, result):
    cause = cause_in(result)
    assert cause is None if CAUSES[name] is None else re.search(CAUSES[name], cause or ""), result.report["findings"]


def add_options(cluster, words):
    cluster.launch_options = [*cluster.launcher.options, *words.split()]


def on_one_host_only(cluster, name, line):
    cluster.head.append(f"{HOME}/.bashrc", f'if [ "$HOSTNAME" = {name} ]; then {line}; fi\n')


@unknown(OPEN_MPI, "head", "--map-by sockt", curable=True)
def mapping_mistyped(cluster):
    add_options(cluster, "--map-by sockt")


@unknown("error", "head", "-ppn|--oversubscribe")
def option_of_another_launcher(cluster):
    cluster.launch_options = ["-ppn", "1"] if cluster.launcher.is_open_mpi else ["--oversubscribe"]


@unknown(OPEN_MPI, "head", "--mca coll nosuch", curable=True)
def unknown_collective_component(cluster):
    add_options(cluster, "--mca coll nosuch")


@unknown(OPEN_MPI, "head", "--mca pml cm", curable=True)
def transport_forced_and_absent(cluster):
    cluster.launch_options = "--mca pml cm --mca mtl psm2".split()


@unknown(OPEN_MPI_4, "node2", "mca_pml_ob1.so missing", curable=True)
def plug_in_deleted(cluster):
    cluster["node2"].root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_pml_ob1.so")


@unknown(OPEN_MPI_4, "node2", "mca_ess_env.so missing", curable=True)
def runtime_plug_ins_deleted(cluster):
    cluster["node2"].root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_ess_*")


@unknown(OPEN_MPI_4, "node2", "OPAL_PREFIX=/opt/old-mpi", curable=True)
def installation_moved_in_rc_file(cluster):
    on_one_host_only(cluster, "node2", "export OPAL_PREFIX=/opt/old-mpi")


@unknown(MPICH, "node2", "UCX_TLS=nosuch", curable=True)
def transport_setting_in_rc_file(cluster):
    on_one_host_only(cluster, "node2", "export UCX_TLS=nosuch")


@unknown(MPICH, "head", "MPIR_CVAR_BCAST_INTRA_ALGORITHM=nosuch", curable=True)
def control_variable_mistyped(cluster):
    cluster.env["MPIR_CVAR_BCAST_INTRA_ALGORITHM"] = "nosuch"


@unknown("error", "node2", None, curable=True)
def daemons_killed_by_a_watchdog(cluster):
    """As a site's rc file does that allows no MPI outside the scheduler."""
    on_one_host_only(cluster, "node2",
                     'case $BASH_EXECUTION_STRING in *[op]rted*|*hydra*) echo "node2: MPI is denied here" >&2; exit 1;; esac')


@unknown(MPICH, "node2", None, curable=True)
def system_v_memory_exhausted(cluster):
    cluster["node2"].root("echo 0 > /proc/sys/kernel/shmall")


@unknown("error", "node2", None, curable=True)
def long_transfers_cut_off(cluster):
    """A middlebox that lets the first 200 kB of a connection through."""
    cluster["node2"].root(["nft", "-f", "-"], "table inet test { chain input { type filter hook input priority 0\n"
                          "iif lo accept\ntcp dport 22 accept\nct bytes > 200000 drop\n}\n}\n")


# The faults from here on were invented after the experiments had been written.

SYSTEM_PARAMETERS = "/etc/openmpi/openmpi-mca-params.conf"


@unknown(OPEN_MPI, "head", "--mca coll self", curable=True)
def one_bad_option_among_needed_ones(cluster):
    """Without --oversubscribe the launch fails in another way."""
    cluster.slots["node1"] += 1
    add_options(cluster, "--oversubscribe --bind-to none --mca coll self -x OMP_NUM_THREADS=1 --mca mpi_yield_when_idle 1")


@unknown(OPEN_MPI_4, "node2", f"btl_tcp_eager_limit = 8 in {SYSTEM_PARAMETERS}", curable=True)
def eager_limit_in_one_hosts_file(cluster):
    cluster["node2"].append(SYSTEM_PARAMETERS, "\nbtl_tcp_eager_limit = 8\n")


@unknown(OPEN_MPI_4, "node1 node4", "oob = nosuch", curable=True, names=7)
def daemon_parameter_on_two_hosts(cluster):
    for name in ("node1", "node4"):
        cluster[name].append(SYSTEM_PARAMETERS, "\noob = nosuch\n")


@unknown(OPEN_MPI, "head", "op = nosuch in ~/.openmpi/mca-params.conf")
def parameter_in_the_shared_home(cluster):
    cluster.head.write(f"{HOME}/.openmpi/mca-params.conf", "mpi_yield_when_idle = 1\nop = nosuch\nbtl_tcp_links = 1\n")


@unknown(OPEN_MPI, "head", "OMPI_MCA_coll=nosuch and OMPI_MCA_op=nosuch", curable=True)
def two_variables_mistyped(cluster):
    cluster.env |= {"OMPI_MCA_coll": "nosuch", "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_op": "nosuch"}


@unknown(OPEN_MPI, "node1 node2 node3", "PMIX_MCA_psec=nosuch in a login")
def security_mode_in_every_login(cluster):
    cluster.head.append(f"{HOME}/.bashrc", "export PMIX_MCA_psec=nosuch\n")


@unknown(OPEN_MPI_4, "node3", "mca_btl_tcp.so", curable=True)
def plug_in_truncated(cluster):
    cluster["node3"].root("truncate -s 100 /usr/lib/*/openmpi/lib/openmpi3/mca_btl_tcp.so")


@unknown(MPICH, "node1", "ulimit -v 60000", curable=True)
def memory_limit_in_rc_file(cluster):
    on_one_host_only(cluster, "node1", "ulimit -S -v 60000")


@unknown(MPICH, "node3", "UCX_RNDV_THRESH = many in /etc/ucx/ucx.conf", curable=True)
def typo_in_ucx_file(cluster):
    cluster["node3"].write("/etc/ucx/ucx.conf", "UCX_RNDV_THRESH=many\n")


@unknown((None, None, None, "error"), "head", "I_MPI_OFI_LIBRARY=/opt/old/libfabric.so", curable=True)
def stale_fabric_library_in_the_shell(cluster):
    cluster.env["I_MPI_OFI_LIBRARY"] = "/opt/old/libfabric.so"


@unknown(MPICH, "node2", "MPIR_CVAR_BARRIER_INTRA_ALGORITHM=nb", curable=True)
def other_algorithm_in_rc_file(cluster):
    on_one_host_only(cluster, "node2", "export MPIR_CVAR_BARRIER_INTRA_ALGORITHM=nb")


@unknown(OPEN_MPI_4, "node1", "HWLOC_XMLFILE=/opt/topology.xml", curable=True)
def topology_from_a_fifo(cluster):
    cluster["node1"].root("mkfifo -m 666 /opt/topology.xml")
    on_one_host_only(cluster, "node1", "export HWLOC_XMLFILE=/opt/topology.xml")
