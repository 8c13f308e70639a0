"""An image at /image on a test cluster's head, and what an ordinary user gets in it.

The image is an overlay on one of two roots, which are made once and kept in the build folder: one from debootstrap, and
one in OpenHPC's layout.
"""
from . import debian_roots, launchers, open_hpc
from .host import UID

GATE = ["--image", "--root", "/image"]
FOLDERS = {"open_hpc": open_hpc.folder, "debian": debian_roots.NODE_IMAGE.folder}
# By image and module, the program that a user launches.
PROGRAMS = {"open_hpc": {"openmpi5": "alltoall.openmpi5", "mpich": "alltoall.mpich5"}, "debian": {"": "alltoall"}}


def with_image(make_cluster, name):
    """The image is an overlay, whose changes are in /run/upper."""
    cluster = make_cluster(1, binds=[(str(FOLDERS[name]()), "/opt/lower")])
    cluster.head.root("mkdir -p /run/upper /run/work /image; "
                      "mount -t overlay -o lowerdir=/opt/lower,upperdir=/run/upper,workdir=/run/work overlay /image")
    return cluster


def as_root(cluster, *arguments):
    return cluster.check(*GATE, *arguments, user="root", cwd="/")


def prepare_launches(head, name):
    """It leaves mounts in the image."""
    head.root("for folder in proc dev sys; do mount --rbind /$folder /image/$folder; done")
    if name == "open_hpc":
        head.root("mkdir -p /opt/ohpc; mount --bind /image/opt/ohpc /opt/ohpc")
    else:
        head.write("/image/usr/local/bin/alltoall", launchers.alltoall("openmpi4"), 0o755)


def launch_by_user(head, module, program):
    """Root's command for two ranks, in the environment that the real module command gives."""
    loaded = head.run(f"MODULEPATH={open_hpc.MODULE_FOLDER} modulecmd sh --silent load gnu13 {module}").out if module else ""
    script = (f'export HOME=/nonexistent; for f in /etc/profile.d/site*.sh; do [ ! -r "$f" ] || . "$f"; done\n{loaded}\n'
              f"mpirun -n 2 {'--host localhost:2' * (module != 'mpich')} {program}")
    return ["chroot", f"--userspec={UID}:{UID}", "/image", "/bin/sh", "-c", script]


def user_can_launch(head, name):
    """With each MPI of the image. Also returns the result of the launch that failed."""
    prepare_launches(head, name)
    for module, program in PROGRAMS[name].items():
        result = head.run(launch_by_user(head, module, program), user="root", cwd="/", seconds=20)
        head.kill(head.processes())
        if "all 2 ranks exchanged data" not in result.out:
            return False, result
    return True, None
