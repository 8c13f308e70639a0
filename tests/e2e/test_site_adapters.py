"""Adapters as real sites have them, imitated in sysfs. The MPI sees no device behind them, so only the rules are asked."""
import pytest

from cluster import hardware, launchers
from real_launches import APP, assert_runs, check, with_program
from support import finding, loud, status_of

OPEN_MPI = f"mpirun --hostfile hosts -n 2 {APP}"
HYDRA = f"mpirun -machinefile hosts -n 2 {APP}"


def with_adapters(make_cluster, launcher, **adapter):
    if reason := launchers.lacking(launcher):
        pytest.skip(reason)
    cluster = with_program(make_cluster(2, launcher))
    for host in cluster.hosts:
        hardware.add_infiniband(host, **adapter)
    return cluster


def by_rules(cluster, line, **options):
    return cluster.check("--only", "tcp,rdma", "--", *line.split(), **options)


def goes_over_rdma(result):
    return "RDMA" in next(one["coverage"] for one in result.report["checks"] if one["name"] == "tcp")


@pytest.mark.parametrize("name, driver, options, expected", [
    ("ibp59s0", "mlx5_core", "", True), ("opao3", "hfi1", "", True), ("mlx5_0", "irdma", "", False),
    ("ibp59s0", "mlx5_core", "--mca btl tcp,self", True), ("ibp59s0", "mlx5_core", "--mca pml ob1 --mca btl tcp,self", False),
    ("ibp59s0", "erdma", "--mca pml_ucx_devices erdma", True)])
def test_open_mpi_goes_by_the_driver_and_chooses_the_pml_first(make_cluster, name, driver, options, expected):
    cluster = with_adapters(make_cluster, "openmpi5", name=name, driver=driver)
    assert goes_over_rdma(by_rules(cluster, OPEN_MPI.replace("-n", options + " -n"))) == expected


def test_dead_port_of_a_renamed_adapter(make_cluster):
    cluster = with_adapters(make_cluster, "openmpi5", name="ibp59s0", driver="mlx5_core")
    cluster["node1"].write("/sys/class/infiniband/ibp59s0/ports/1/state", "1: DOWN\n")
    assert finding(by_rules(cluster, OPEN_MPI), "rdma.port-down")["hosts"] == ["node1"]


@pytest.mark.parametrize("damage", ["rm lib/openmpi3/mca_pml_ucx.so lib/openmpi3/mca_btl_openib.so",
                                    "rm ../libucp.so.0 ../libmca_common_verbs.so.40"])
def test_open_mpi_without_ucx_and_openib_uses_tcp(make_cluster, damage):
    cluster = with_adapters(make_cluster, "openmpi4", link_layer="Ethernet")
    for host in cluster.hosts:
        host.write("/etc/openmpi/openmpi-mca-params.conf", "mca_base_component_show_load_errors = 0\n")
        host.start_sshd(wrapper="prlimit --memlock=65536")
    assert "limits.locked-memory" in dict(loud(check(cluster, OPEN_MPI, "--skip", "trial")))
    for host in cluster.hosts:
        host.root(f"cd /usr/lib/*/openmpi; {damage}")
    assert_runs(cluster, OPEN_MPI, 2)


def test_ports_that_manage_a_board_are_passed_over(make_cluster):
    cluster = with_adapters(make_cluster, "mpich", name="mlx5_1", driver="mlx5_core", verbs_file=True)
    for host in cluster.hosts:
        host.write("/sys/class/infiniband/mlx5_1/device/vpd", b"\x82\x10\x00ConnectX-7\x90VA\x10MLX:SMDL=SW_MNG:")
        hardware.add_infiniband(host, name="smi0", driver="mlx5_core")
    result = cluster.check("hosts", "--only", "rdma")
    assert (result.report["findings"], status_of(result, "rdma")) == ([], "skipped")


@pytest.mark.parametrize("names, is_wrong", [("mlx5", False), ("hfi1_0,mlx5_0", False), ("mlx4", True)])
def test_libfabric_takes_prefixes_and_lists(make_cluster, names, is_wrong):
    cluster = with_adapters(make_cluster, "intel")
    result = by_rules(cluster, HYDRA, env={"FI_PROVIDER": "verbs", "FI_VERBS_DEVICE_NAME": names})
    assert ("rdma.bad-setting" in dict(loud(result))) == is_wrong


@pytest.mark.parametrize("driver, variable", [("mlx5_core", "UCX_NET_DEVICES"), ("bnxt_en", "FI_VERBS_DEVICE_NAME")])
def test_cure_for_intel_mpi_is_that_of_its_provider(make_cluster, driver, variable):
    cluster = with_adapters(make_cluster, "intel", name="ibp1s0", driver=driver, verbs_file=True)
    result = by_rules(cluster, HYDRA, env={variable: "ibp9s0:1"})
    assert f"{variable}=ibp9s0:1 names" in finding(result, "rdma.bad-setting")["message"]
    assert variable in result.report["suggested"]["args"], result.report["suggested"]


def test_unknown_kind_of_adapter_is_unseen(make_cluster):
    cluster = with_adapters(make_cluster, "mpich", name="usnic_0", driver="enic", link_layer="Unknown")
    result = cluster.check("hosts", "--only", "rdma")
    assert loud(result) == [] and "RDMA traffic was not tested" in result.report["unseen"][0]
