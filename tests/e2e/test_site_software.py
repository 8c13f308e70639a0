"""MPIs, launchers and systems that differ from the usual ones."""
import re
import shutil
from pathlib import Path

import pytest

from cluster import HOME, launchers, slurm
from cluster.cluster import PROGRAM
from cluster.images import LIBRARIES
from cluster.launchers import MARKER_SOURCE, MPICH_HEADERS, compile_c
from real_launches import APP, assert_breaks, assert_runs, check, really_launch, with_program
from support import finding, loud

CLUSTER = Path(__file__).parents[1] / "cluster"
ALLTOALL = (CLUSTER / "alltoall.c").read_text()
HYDRA = f"mpirun -f hosts -n 2 {APP}"
OPEN_MPI = f"mpirun --hostfile hosts -n 2 {APP}"
PROBE = PROGRAM.with_name("clustercheck-probe")


def build_everywhere(cluster, files):
    """`files` has, by path, the source and the compiler's options."""
    for path, (source, options) in files.items():
        cluster.head.root(f"mkdir -p {Path(path).parent}; cc -x c - -x none -o {path} -I{MPICH_HEADERS} {options}", source)
        for node in cluster.nodes:
            node.write(path, cluster.head.path(path).read_bytes(), 0o755)


def test_library_of_another_name_is_known_by_its_mpi_init(make_cluster):
    cluster = make_cluster(2)
    renamed = Path(LIBRARIES, "libmpich.so.12").read_bytes().replace(b"libmpich.so.12\0", b"libmpi_gnu_123\0")
    for host in cluster.hosts:
        host.write("/opt/cray/libmpi_gnu_123", renamed)
    build_everywhere(cluster, {APP: (ALLTOALL, "/opt/cray/libmpi_gnu_123 -Wl,-rpath,/opt/cray")})
    assert not really_launch(cluster, OPEN_MPI, 2, 20)[0]
    assert check(cluster, OPEN_MPI).status == 1
    assert assert_runs(cluster, f"mpirun.mpich -hosts head,node1 -n 2 {APP}", 2).report["unseen"] == []


NEEDS_GTL = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
int PMPI_Init(int* count, char*** words) {
  if (dlsym(RTLD_DEFAULT, "mpix_gtl_init") == 0) abort();
  return ((int (*)(int*, char***))dlsym(RTLD_NEXT, "PMPI_Init"))(count, words);
}
int MPI_Init(int* count, char*** words) { return PMPI_Init(count, words); }
const char* banner = "CRAY MPICH";
"""


@pytest.mark.parametrize("how", ["linked", "preloaded", "absent"])
def test_library_that_needs_the_programs_gpu_library(make_cluster, how):
    cluster = make_cluster(2, "mpich")
    shared, gtl = "-shared -fPIC -Wl,--no-as-needed", "/opt/cray/libmpi_gtl_cuda.so"
    build_everywhere(cluster, {
        gtl: ("void mpix_gtl_init(void) {}", f"{shared} -Wl,-soname,libmpi_gtl_cuda.so"),
        "/opt/cray/libmpi_nvidia.so": (NEEDS_GTL, f"{shared} -lmpich"),
        "/opt/cray/libmpi_tools.so": (MARKER_SOURCE, shared),
        APP: (ALLTOALL, "-Wl,--no-as-needed,-rpath,/opt/cray -L/opt/cray -lmpi_nvidia -lmpi_tools -lmpich"
                        + " -lmpi_gtl_cuda" * (how == "linked"))})
    cluster.env |= {"LD_PRELOAD": gtl} if how == "preloaded" else {}
    result = check(cluster, HYDRA, "--timeout", "3" if how == "absent" else "10")
    assert not cluster.head.path(f"{HOME}/ran").exists()
    assert result.report["trial"]["result"] == ("failed" if how == "absent" else "passed"), result.report
    assert really_launch(cluster, HYDRA, 2, 20)[0] == (how != "absent")


def test_runpath_serves_only_the_libraries_that_the_program_names(make_cluster):
    cluster = make_cluster(2, "mpich")
    build_everywhere(cluster, {"/opt/app/lib/libucp.so.0": ("int not_ucx;", "-shared -fPIC"),
                               APP: (ALLTOALL, "-Wl,--enable-new-dtags,--allow-shlib-undefined,-rpath,/opt/app/lib -lmpich")})
    assert_runs(cluster, HYDRA, 2)


def test_library_that_only_the_programs_runpath_finds(make_cluster):
    cluster = make_cluster(2, "mpich")
    for host in cluster.hosts:
        host.root(f"mkdir -p /opt/app/lib; mv {LIBRARIES}/libucp.so.0* /opt/app/lib")
    build_everywhere(cluster, {APP: (ALLTOALL, "-Wl,--enable-new-dtags,--no-as-needed,-rpath,/opt/app/lib -lmpich "
                                               "/opt/app/lib/libucp.so.0")})
    assert_runs(cluster, HYDRA, 2)


def test_library_with_unknown_handles_is_unseen(make_cluster):
    cluster = make_cluster(2, "mpich")
    library = ("#include <stdlib.h>\nint PMPI_Init(void) { return 0; }\nint MPI_Init(void) { return 0; }\n"
               "int MPI_Comm_rank(unsigned world) { if (world != 1) abort(); return 0; }\n")
    build_everywhere(cluster, {"/opt/mpt/libmpi.so": (library, "-shared -fPIC"),
                               APP: ("int MPI_Init(void);\nint main(void) { return MPI_Init(); }", "/opt/mpt/libmpi.so")})
    result = check(cluster, HYDRA)
    assert (result.status, loud(result), result.report["trial"]["ranks"]) == (0, [], 2)
    assert any("/opt/mpt/libmpi.so is an MPI that clustercheck does not know" in one for one in result.report["unseen"])


def test_users_library_with_an_mpi_inside_is_not_loaded(make_cluster):
    cluster = make_cluster(2, "mpich")
    build_everywhere(cluster, {"/opt/app/libsolver.so": (NEEDS_GTL + MARKER_SOURCE, "-shared -fPIC"),
                               APP: ("int MPI_Init(void);\nint main(void) { return MPI_Init(); }", "/opt/app/libsolver.so")})
    result = check(cluster, HYDRA)
    assert (loud(result), len(result.report["unseen"])) == ([], 1)
    assert not cluster.head.path(f"{HOME}/ran").exists()


def guard(host, what, *folders):
    host.write("/opt/guard", compile_c((CLUSTER / "exec_guard.c").read_text(), "cc"), 0o755)
    for folder in folders:
        host.root(["mount", "--bind", folder, folder])
    if host.run(["/opt/guard", what, *folders], user="root", cwd="/").status != 0:
        pytest.skip("this kernel has no permission events of fanotify")


@pytest.mark.parametrize("launcher, line", [("openmpi4", OPEN_MPI), ("mpich", HYDRA)])
def test_host_that_refuses_to_run_the_stand_in(make_cluster, launcher, line):
    cluster = with_program(make_cluster(2, launcher))
    node = cluster["node1"]
    node.write("/opt/probe", PROBE.read_bytes(), 0o755)
    guard(node, "programs", "/tmp")
    assert check(cluster, line, "--probe", "/opt/probe").report["trial"]["result"] == "passed"
    guard(node, "programs", "/var/tmp", "/dev/shm", HOME)
    result = check(cluster, line, "--probe", "/opt/probe")
    assert loud(result) == [] and "no folder on node1" in result.report["unseen"][0]
    assert really_launch(cluster, line, 2, 20)[0]


def test_host_that_refuses_the_loader(make_cluster):
    cluster = with_program(make_cluster(2))
    guard(cluster["node1"], "loader", "/opt/app", "/tmp")
    assert really_launch(cluster, OPEN_MPI, 2, 20)[0]
    result = check(cluster, OPEN_MPI)
    assert (loud(result), result.report["trial"]["result"]) == ([], "passed")
    assert any("the loader may not list them" in one for one in result.report["unseen"])


@pytest.mark.parametrize("transport", ["ssh", "srun"])
def test_nodes_with_busybox(make_cluster, transport):
    if not shutil.which("busybox"):
        pytest.skip("busybox is not installed")
    cluster = make_cluster(3)
    for node in cluster.nodes:
        node.root("for tool in head dd gzip timeout stat mktemp; do ln -sf busybox /usr/bin/$tool; done")
    if transport == "srun":
        slurm.start_slurm(cluster)
        slurm.allocate(cluster)
    for _ in ("uploading", "cached"):
        assert cluster.check("-w", "node[1-2]", "--transport", transport).report["verdict"] == "pass"


def test_installed_probe_brings_its_own_helper(make_cluster):
    """Another architecture is imitated: the head's helper is marked as being for one, and the head runs no rank."""
    cluster = with_program(make_cluster(2))
    helper, head = PROGRAM.with_name("src").joinpath("trial/sealed-trial-helper").read_bytes(), bytearray(PROGRAM.read_bytes())
    probe = PROGRAM.with_name("stripped-probe").read_bytes()
    own_probe = head.index(probe)
    copies = [found.start() for found in re.finditer(re.escape(helper), head)]
    [sent] = [at for at in copies if not own_probe <= at < own_probe + len(probe)]
    head[sent + 18] ^= 0xff
    cluster.head.write("/usr/local/bin/clustercheck", bytes(head), 0o755)
    cluster["node1"].write("/opt/probe", PROBE.read_bytes(), 0o755)
    assert check(cluster, f"mpirun --host node1 {APP}", "--probe", "/opt/probe").report["trial"]["result"] == "passed"


def test_launcher_of_crays_pals_is_unseen(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    cluster.head.write("/usr/local/bin/mpiexec", '#!/bin/sh\n[ "$*" = --version ] || touch /tmp/ran\n'
                                                 'echo mpiexec version 1.2.12 revision d3dd612f9372 built Apr 19 2023\n', 0o755)
    result = check(cluster, f"mpiexec -n 2 --ppn 1 --depth 8 --cpu-bind depth --hostfile hosts {APP}")
    assert loud(result) == [] and "mpiexec is not a launcher that clustercheck knows" in result.report["unseen"][0]
    assert not cluster.head.path("/tmp/ran").exists()


@pytest.mark.parametrize("launcher, file, variables", [
    ("mpich", "/etc/ucx/ucx.conf", {}), ("mpich", f"{LIBRARIES}/../etc/ucx.conf", {}), ("mpich", f"{HOME}/ucx.conf", {}),
    ("mpich", "/opt/site/ucx.conf", {"UCX_CONFIG_DIR": "/opt/site"}), ("mpich", f"{HOME}/work/ucx.conf", {}),
    ("mpich5", f"{launchers.PACKAGES}/mpich5/etc/ucx/ucx.conf", {})])
def test_ucx_conf_keeps_the_job_off_a_bad_network(make_cluster, launcher, file, variables):
    if reason := launchers.lacking(launcher):
        pytest.skip(reason)
    cluster = with_program(make_cluster(2, launcher))
    cluster.add_network("10.88.0")
    cluster["node1"].firewall("iifname eth1 reject")
    cluster.head.write(f"{HOME}/work/hosts", cluster.head.read(f"{HOME}/hosts"))
    cluster.cwd, cluster.env = f"{HOME}/work", cluster.env | variables
    assert check(cluster, HYDRA, "--skip", "trial").status == 1
    for host in cluster.hosts:
        host.write(file, "[Grace]\nCPU model=Grace\nUCX_NET_DEVICES=eth1\n[all]\nUCX_NET_DEVICES = eth0 ; the good one\n")
    assert_runs(cluster, HYDRA, 2)


def test_ucx_conf_of_one_node_is_named(make_cluster):
    cluster = with_program(make_cluster(2, "mpich"))
    cluster["node1"].write("/etc/ucx/ucx.conf", "UCX_NET_DEVICES=ib0\n")
    result = assert_breaks(cluster, HYDRA, 2, "tcp.bad-setting", "UCX_NET_DEVICES eth0")
    assert "/etc/ucx/ucx.conf" in finding(result, "tcp.bad-setting")["fix"]


@pytest.mark.parametrize("launcher, takes_ranges", [("mpich5", True), ("mpich", False)])
def test_range_of_devices(make_cluster, launcher, takes_ranges):
    if reason := launchers.lacking(launcher):
        pytest.skip(reason)
    cluster = with_program(make_cluster(2, launcher))
    line = HYDRA.replace("-n", "-genv UCX_NET_DEVICES eth[0-1] -n")
    if takes_ranges:
        assert_runs(cluster, line, 2)
    else:
        assert_breaks(cluster, line, 2, "tcp.bad-setting", "UCX_NET_DEVICES eth0")
