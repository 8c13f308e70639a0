"""clustercheck -- mpirun ..., with and without --exec."""
from cluster import HOME, hardware, launchers, slurm
from scenarios.network_faults import miswire_second_network
from support import finding, loud, status_of

REPORTER = """#!/usr/bin/python3
import os, resource, sys
if sys.argv[1:] == ["--version"]:
    sys.exit(print("mpirun (Open MPI) 4.1.4"))
print(sys.argv[1:], repr(sys.stdin.read()), resource.getrlimit(resource.RLIMIT_NOFILE))
print([line for line in open("/proc/self/status") if line.startswith(("SigIgn", "SigBlk"))])
print(os.listdir("/proc/self/fd"))
sys.exit(7)
"""


def test_exec_leaves_command_input_signals_and_limits_as_they_were(cluster):
    cluster.head.write("/usr/local/bin/mpirun", REPORTER, 0o755)
    prepare = "trap '' HUP; ulimit -Sn 36; exec "
    line = "mpirun --hostfile hosts --frobnicate 3 -x 'A=b c' hostname '' -v"
    direct, checked = (cluster.head.run(prepare + prefix + line, stdin="data")
                       for prefix in ("", "clustercheck --exec --skip trial -- "))
    assert (checked.status, checked.out) == (7, direct.out) and "'data'" in direct.out
    assert "Unseen: The rules do not follow --frobnicate" in checked.err and "no findings on 4 hosts" in checked.err


def test_exec_stops_only_for_findings(cluster):
    launchers.install_program(cluster)
    line = ["--", *launchers.launch_line(cluster)]
    incomplete = cluster.run("--exec", "--fail-on", "warning", "--probe", "/missing", *line)
    assert incomplete.status == 0 and "incomplete" in incomplete.err and "all 4 ranks" in incomplete.out
    cluster["node2"].root(["rm", cluster.program])
    stopped = cluster.run("--exec", *line)
    assert (stopped.status, stopped.out) == (125, "") and "mpi.program-missing" in stopped.err


def test_exec_starts_a_job_that_would_run(cluster):
    launchers.install_program(cluster)
    slurm.start_slurm(cluster)
    slurm.allocate(cluster)
    line = ["--", "srun", "--mpi=pmix", cluster.program]
    cluster.run("--save", "golden.json")
    for host in cluster.hosts:
        hardware.set_cpu(host, cores=2, threads=2 if host.name == "node2" else 1)
    started = cluster.run("--exec", *line)
    assert started.status == 0 and "error[cpu.smt-mismatch]" in started.err and "all 3 ranks" in started.out
    assert cluster.run(*line).status == 1
    cluster.head.write(f"{HOME}/site.toml", '[severity]\n"cpu.smt-mismatch" = "error"\n')
    for rule in (["--fail-on", "error"], ["--baseline", "golden.json"], ["--config", "site.toml"]):
        stopped = cluster.run("--exec", *rule, *line)
        assert (stopped.status, stopped.out) == (125, ""), rule


def test_each_program_is_checked_only_where_it_runs(cluster):
    cluster.head.write("/opt/master", "#!/bin/sh\n", 0o755)
    for node in cluster.nodes[:2]:
        node.write("/opt/worker", "#!/bin/sh\n", 0o755)
    line = ["--skip", "trial", "--", "mpirun", "--hostfile", "hosts", "--brand-new", "-n", "1", "/opt/master", ":", "-n"]
    result = cluster.check(*line, "2", "/opt/worker")
    assert loud(result) == [] and "--brand-new" in finding(result, "mpi.unknown-option")["message"]
    assert loud(cluster.check(*line, "3", "/opt/worker")) == [("mpi.program-missing", ["node3"])]


def test_prefix_makes_the_path_irrelevant(cluster):
    cluster["node2"].write("/usr/local/bin/orted", "#!/bin/sh\n", 0o755)
    cluster["node2"].write("/usr/local/bin/mpirun", "#!/bin/sh\necho 'mpirun (Open MPI) 2.1.1'\n", 0o755)
    assert cluster.check().report["suggested"]["args"] == ["--prefix", "/usr"]
    assert loud(cluster.check("--", "/usr/bin/mpirun", "--hostfile", "hosts", "hostname")) == []


def test_same_version_built_with_other_libraries(cluster):
    rebuilt = launchers.compile_c("int main(void) { return 0; }", "cc", "-Wl,--no-as-needed", "-l:libopen-rte.so.40", "-lresolv")
    cluster["node2"].write("/usr/bin/orted", rebuilt, 0o755)
    result = cluster.check()
    assert loud(result) == [("mpi.daemon-build", ["node2"])] and "libresolv" in str(finding(result, "mpi.daemon-build"))


def test_program_that_loads_another_mpi_library_on_one_node(cluster):
    launchers.install_program(cluster)
    cluster["node2"].root("for file in /usr/lib/*/libmpi.so.40.*; do echo patched >> $file; done")
    assert loud(cluster.check("--", *launchers.launch_line(cluster))) == [("mpi.library-differs", ["node2"])]


def test_other_mpi_library_blames_the_same_hosts_with_and_without_a_line(make_cluster):
    cluster = make_cluster(5)
    launchers.install_program(cluster)
    patched, others = ["node2", "node3", "node4"], ["head", "node1"]
    for name in patched:
        cluster[name].root("echo patched >> $(realpath /usr/lib/*/libmpi.so.40)")
    for words in (["hosts"], ["--", *launchers.launch_line(cluster)]):
        live = cluster.check("--only", "mpi", "--reference", "majority", "--save", "run", *words)
        assert loud(live) == [("mpi.library-differs", others)]
        for who, odd in {"head": patched, "majority": others, "node1": patched, "node3": others}.items():
            assert loud(cluster.check("--from", "run", "--only", "mpi", "--reference", who)) == [("mpi.library-differs", odd)]


def test_root_is_refused_by_open_mpi(machine):
    result = machine.check("--", "mpirun", "-n", "1", "hostname", user="root")
    assert loud(result) == [("mpi.running-as-root", ["head"])]
    assert machine.head.run(result.report["suggested"]["command"], user="root").out == "head\n"


def test_infiniband_site_with_docker0_and_a_broken_spare_network(cluster):
    cluster.add_docker0(running=True)
    miswire_second_network(cluster)
    for host in cluster.hosts:
        hardware.add_infiniband(host)
    # Debian's parameter file turns UCX off, so there the job really would use TCP.
    assert cluster.check("hosts", "--only", "tcp").status == 1
    for host in cluster.hosts:
        host.write("/etc/openmpi/openmpi-mca-params.conf", "")
    for launcher in ("openmpi4", "mpich", "intel"):
        result = cluster.check("hosts", "--skip", "limits,hostfile,rdma", "--mpi", launcher)
        assert (loud(result), status_of(result, "tcp"), status_of(result, "fabric")) == ([], "pass", "pass")
        assert {"tcp.rdma-untested", "tcp.duplicate-address"} <= {one["code"] for one in result.report["findings"]}
    # These ports have no device file.
    result = cluster.check("hosts", "--only", "tcp,rdma")
    assert loud(result) == [("rdma.unusable", ["head", "node1", "node2", "node3"])] and "tcp.rdma-untested" not in result.out


def test_limits(cluster):
    cluster.list_hosts(["node1", "node2", "node3"], {"node2": 1000})
    cluster["node1"].start_sshd(wrapper="prlimit --stack=1048576 --memlock=65536")
    cluster["node2"].start_sshd(wrapper="prlimit --nproc=2000 --nofile=4096 --memlock=65536")
    cluster["node3"].start_sshd(wrapper="prlimit --memlock=65536")
    hardware.add_infiniband(cluster["node3"])
    assert finding(cluster.check("hosts", "--only", "limits"), "limits.locked-memory")["severity"] == "note"
    for node in cluster.nodes[:2]:
        hardware.add_infiniband(node)
    assert sorted(loud(cluster.check("hosts", "--only", "limits", "--mpi", "none"))) == [
        ("limits.locked-memory", ["node1", "node2", "node3"]), ("limits.processes", ["node2"]),
        ("limits.stack-mismatch", ["node1"])]


def test_paths(cluster):
    cluster["node1"].root("mount -o remount,ro /tmp")
    cluster["node2"].root("umount /dev/shm; rmdir /dev/shm")
    result = cluster.check("hosts", "--only", "paths")
    assert sorted(loud(result)) == [("paths.missing", ["node2"]), ("paths.read-only", ["node1"])]
    cluster.head.root("mkdir /only-here")
    assert finding(cluster.check(f"{HOME}/hosts", cwd="/only-here"), "paths.cwd-missing")["severity"] == "note"


def test_port_range_too_small_for_the_ranks(cluster):
    cluster.list_hosts(["node1", "node2"], {"node2": 2})
    result = cluster.check("hosts", "--only", "tcp", env={"OMPI_MCA_btl_tcp_port_range_v4": "1"})
    assert loud(result) == [("tcp.port-range", ["node2"])]


def test_address_forwarded_to_another_host(cluster):
    cluster["node1"].root(["nft", "-f", "-"], "table ip nat { chain out { type nat hook output priority -100\n"
                          "ip daddr 10.77.0.12 tcp dport 1024 dnat to 10.77.0.13\n}\n}\n")
    result = cluster.check("hosts", "--only", "tcp")
    assert loud(result) == [("tcp.wrong-host", ["node1", "node2"])] and "answered by node3" in result.out


def test_daemon_fix_tells_hidden_from_missing(cluster):
    cluster["node1"].write("/usr/local/bin/orted", cluster.head.path("/usr/bin/true").read_bytes(), 0o755)
    cluster["node2"].root("rm /usr/bin/orted")
    fixes = {one["hosts"][0]: one["fix"] for one in cluster.check().report["findings"] if one["check"] == "mpi"}
    assert "/usr/local/bin/orted there hides /usr/bin/orted" in fixes["node1"] and fixes["node2"].startswith("install Open MPI")
