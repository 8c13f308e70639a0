"""Real sge_qmaster and sge_execd on the test cluster."""
from .cluster import PROGRAM
from .host import HOME, wait_until
from .launchers import PACKAGES

ROOT, SPOOL = "/var/lib/gridengine", "/var/spool/gridengine"
ENVIRONMENT = """pe_name {name}
slots 999
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule {slots}
control_slaves {control}
job_is_first_task {first}
urgency_slots min
accounting_summary FALSE
qsort_args NONE
"""
# The parallel environments. Under `loose`, the launcher has to log in by itself.
ENVIRONMENTS = {"one": dict(slots=1, control="TRUE", first="TRUE"), "two": dict(slots=2, control="TRUE", first="FALSE"),
                "loose": dict(slots=1, control="FALSE", first="TRUE")}


def install(host, head):
    host.root(f"cp -asn {PACKAGES}/gridengine/usr {PACKAGES}/gridengine/var /;"
              f"mkdir -p {SPOOL}/qmaster {SPOOL}/execd {SPOOL}/spooldb")
    host.append("/etc/services", "sge_qmaster 6444/tcp\nsge_execd 6445/tcp\n")
    bootstrap = host.root("cat /usr/share/gridengine/default-bootstrap")
    host.write(f"{ROOT}/default/common/bootstrap", bootstrap.replace("sgeadmin", "root").replace("false", "true"))
    host.write(f"{ROOT}/default/common/act_qmaster", head.name + "\n")
    host.write("/usr/local/bin/clustercheck", PROGRAM.read_bytes(), 0o755)


def configure(head, option, content):
    head.write("/run/qconf-input", content)
    head.root(["qconf", option, "/run/qconf-input"])


def changed(listing, **values):
    lines = [line.split(None, 1) for line in listing.replace("\\\n", "").splitlines()]
    return "".join(f"{name} {values.get(name, value)}\n" for name, value in lines)


def start_grid_engine(cluster, sshd=False):
    """The head is the master and the login node. sshd is stopped everywhere, unless `sshd`."""
    head = cluster.head
    for host in cluster.hosts:
        if not sshd:
            host.stop_sshd()
        install(host, head)
    head.root(f"/usr/share/gridengine/scripts/init_cluster {ROOT} default {SPOOL}/spooldb root; sge_qmaster")
    wait_until(lambda: head.run("qconf -sh", user="root").status == 0, "sge_qmaster", 60)
    names = [node.name for node in cluster.nodes]
    head.root(f"qconf -as {head.name}; qconf -ah {','.join(names)}")
    configure(head, "-Msconf", changed(head.root("qconf -ssconf"), schedule_interval="0:0:1", flush_submit_sec=1,
                                       job_load_adjustments="NONE"))
    for name, values in ENVIRONMENTS.items():
        configure(head, "-Ap", ENVIRONMENT.format(name=name, **values))
    for node in cluster.nodes:
        node.root("sge_execd")
    configure(head, "-Aq", changed(head.root("qconf -sq"), qname="work", hostlist=" ".join(names), slots=4, shell="/bin/sh",
                                   pe_list=" ".join(ENVIRONMENTS), load_thresholds="NONE"))
    wait_until(lambda: "-NA-" not in head.root("qstat -f"), "the nodes to register", 60)


def submit(cluster, script, environment="one", slots=None):
    """Returns the job's number. Its output goes to job.log."""
    cluster.head.write(f"{HOME}/job.sh", script + "\n")
    cluster.head.path(f"{HOME}/job.log").unlink(missing_ok=True)
    slots = slots or len(cluster.nodes) * ENVIRONMENTS[environment]["slots"]
    submitted = cluster.type(["qsub", "-terse", "-V", "-cwd", "-j", "y", "-o", "job.log", "-pe", environment, str(slots),
                              "job.sh"]).wait()
    assert submitted.status == 0, submitted
    return submitted.out.strip()


def run_job(cluster, script, seconds=120, **options):
    """Returns all that the script has printed."""
    submit(cluster, f"{script}\necho the script has ended", **options)
    log = cluster.head.path(f"{HOME}/job.log")
    wait_until(lambda: log.exists() and "the script has ended" in log.read_text(), "the job", seconds)
    return log.read_text()


def has_killed_a_job(cluster):
    """The master does so when a task of the job, or its qrsh, dies of a signal."""
    return "killing job" in cluster.head.read(f"{SPOOL}/qmaster/messages")
