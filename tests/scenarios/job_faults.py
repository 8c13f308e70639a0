"""Faults in the job's own container, and in its collective calls."""
from cluster import HOME, images, launchers

from .scenario import scenario

# The test cluster has images for the first three launchers.
IN_AN_IMAGE = {"with_line": True, "needs": ["apptainer", "openmpi5"]}


def run_in_image(cluster, path, *options, hosts=None):
    images.install_apptainer(cluster)
    for host in hosts or [cluster.head]:
        host.root(["cp", images.sif_of(cluster.launcher.name), path])
    cluster.command = ["apptainer", "exec", *options, path, images.PROGRAM]


@scenario(("quiet",) * 3, **IN_AN_IMAGE)
def healthy_container(cluster):
    run_in_image(cluster, f"{HOME}/app.sif")


@scenario(("error",) * 3, "head", "trial.container-isolates", **IN_AN_IMAGE)
def container_with_clean_environment(cluster):
    run_in_image(cluster, f"{HOME}/app.sif", "--cleanenv")


@scenario(("error",) * 3, "node2", "mpi.image-missing", **IN_AN_IMAGE)
def image_missing(cluster):
    run_in_image(cluster, "/var/tmp/app.sif", hosts=[host for host in cluster.hosts if host.name != "node2"])


@scenario(("error",), "node2", "trial.failed", with_line=True)
def other_collectives(cluster):
    launchers.install_program(cluster, launchers.program_with_calls(cluster.launcher.name))
    cluster["node2"].append("/etc/openmpi/openmpi-mca-params.conf", "\ncoll = ^tuned\n")
