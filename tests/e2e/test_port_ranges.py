"""Firewalls that open ssh and one range of ports, and launches that are kept in it, or are not."""
import shlex

import pytest

from cluster import launchers
from real_launches import APP, assert_breaks, assert_runs, with_program

RANKS = "--mca btl_tcp_port_min_v4 {} --mca btl_tcp_port_range_v4 {}"


def behind_firewall(make_cluster, launcher, ports):
    cluster = with_program(make_cluster(3, launcher))
    for host in cluster.hosts:
        host.firewall(f"tcp dport {{ 22, {ports} }} accept", "meta l4proto tcp reject with tcp reset")
    return cluster


def open_mpi_line(options):
    return f"mpirun --hostfile hosts -n 3 --mca pml ob1 --mca btl tcp,self {options} {APP}"


@pytest.mark.parametrize("variable", ["I_MPI_PORT_RANGE", "MPIEXEC_PORT_RANGE"])
def test_intel_within_open_ports(make_cluster, variable):
    cluster = behind_firewall(make_cluster, "intel", "50000-50500")
    cluster.env[variable] = "50000:50500"
    assert_runs(cluster, shlex.join(launchers.launch_line(cluster)), 3)


def test_port_range_shared_out(make_cluster):
    cluster = behind_firewall(make_cluster, "openmpi4", "50000-50005")
    assert_runs(cluster, open_mpi_line(f"--mca oob_tcp_dynamic_ipv4_ports 50000-50001 {RANKS.format(50002, 4)}"), 3)


def test_one_port_range_for_all(make_cluster):
    cluster = behind_firewall(make_cluster, "openmpi4", "50000-50005")
    line = open_mpi_line(f"--mca oob_tcp_dynamic_ipv4_ports 50000-50005 {RANKS.format(50000, 6)}")
    assert_breaks(cluster, line, 3, "tcp.port-range", RANKS.format(50002, 4))


@pytest.mark.parametrize("options, code", [("--mca oob_tcp_dynamic_ipv4_ports 50000-50029", "tcp.blocked"),
                                           (RANKS.format(50000, 30), "tcp.callback-blocked")])
def test_open_mpi_with_half_of_the_settings(make_cluster, options, code):
    cluster = behind_firewall(make_cluster, "openmpi4", "50000-50029")
    assert_breaks(cluster, open_mpi_line(options), 3, code, RANKS.format(50010, 20))


@pytest.mark.parametrize("launcher, netmod, cure", [("mpich", "ucx", "UCX_TCP_PORT_RANGE 50000-50099"),
                                                    ("mvapich", "ofi", "FI_PROVIDER tcp")])
def test_hydra_whose_ranks_ignore_its_range(make_cluster, launcher, netmod, cure):
    cluster = behind_firewall(make_cluster, launcher, "50000-50099")
    cluster.env |= {"MPIEXEC_PORT_RANGE": "50000:50099", "MPIR_CVAR_CH4_NETMOD": netmod}
    assert_breaks(cluster, shlex.join(launchers.launch_line(cluster)), 3, "tcp.blocked", cure)
