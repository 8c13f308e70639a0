"""Failures that no rule knows, and that only the trial launch shows. Do not add rules for them."""
from cluster import HOME

from .scenario import scenario

OPEN_MPI = ("error", "error", None)
MPICH = (None, None, "error")
OPEN_MPI_4 = ("error", None, None)


def unknown(demands, culprits, curable=False):
    return scenario(demands, culprits, "trial.failed", with_line=True, curable=curable)


def add_options(cluster, words):
    cluster.launch_options = [*cluster.launcher.options, *words.split()]


def on_node2_only(cluster, line):
    cluster.head.append(f"{HOME}/.bashrc", f'if [ "$HOSTNAME" = node2 ]; then {line}; fi\n')


@unknown(OPEN_MPI, "head")
def mapping_mistyped(cluster):
    add_options(cluster, "--map-by sockt")


@unknown("error", "head")
def option_of_another_launcher(cluster):
    cluster.launch_options = ["-ppn", "1"] if cluster.launcher.is_open_mpi else ["--oversubscribe"]


@unknown(OPEN_MPI, "head")
def unknown_collective_component(cluster):
    add_options(cluster, "--mca coll nosuch")


@unknown(OPEN_MPI, "head")
def transport_forced_and_absent(cluster):
    cluster.launch_options = "--mca pml cm --mca mtl psm2".split()


@unknown(OPEN_MPI_4, "node2", curable=True)
def plug_in_deleted(cluster):
    cluster["node2"].root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_pml_ob1.so")


@unknown(OPEN_MPI_4, "node2", curable=True)
def runtime_plug_ins_deleted(cluster):
    cluster["node2"].root("rm /usr/lib/*/openmpi/lib/openmpi3/mca_ess_*")


@unknown(OPEN_MPI_4, "node2", curable=True)
def installation_moved_in_rc_file(cluster):
    on_node2_only(cluster, "export OPAL_PREFIX=/opt/old-mpi")


@unknown(MPICH, "node2", curable=True)
def transport_setting_in_rc_file(cluster):
    on_node2_only(cluster, "export UCX_TLS=nosuch")


@unknown(MPICH, "head")
def control_variable_mistyped(cluster):
    cluster.env["MPIR_CVAR_BCAST_INTRA_ALGORITHM"] = "nosuch"


@unknown("error", "node2", curable=True)
def daemons_killed_by_a_watchdog(cluster):
    """As a site's rc file does that allows no MPI outside the scheduler."""
    on_node2_only(cluster,
                  'case $BASH_EXECUTION_STRING in *[op]rted*|*hydra*) echo "node2: MPI is denied here" >&2; exit 1;; esac')


@unknown(MPICH, "node2", curable=True)
def system_v_memory_exhausted(cluster):
    cluster["node2"].root("echo 0 > /proc/sys/kernel/shmall")


@unknown("error", "node2", curable=True)
def long_transfers_cut_off(cluster):
    """A middlebox that lets the first 200 kB of a connection through."""
    cluster["node2"].root(["nft", "-f", "-"], "table inet test { chain input { type filter hook input priority 0\n"
                          "iif lo accept\ntcp dport 22 accept\nct bytes > 200000 drop\n}\n}\n")
