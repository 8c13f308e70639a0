"""The image gate, on images whose MPIs lie under /opt and behind modulefiles."""
import pytest

from cluster import launchers, open_hpc
from cluster.gate import GATE, as_root, with_image
from cluster.launchers import PACKAGES, compile_c
from cluster.open_hpc import MPICH, OPEN_MPI, PUBLIC
from support import assert_refused, finding, loud

WITH_BASELINE = [*GATE, "--baseline", "/opt/golden.json"]
LINES = {"openmpi5": "mpirun --allow-run-as-root --prtemca plm_ssh_agent agent --bind-to none --host one,two alltoall.openmpi5",
         "mpich": "mpirun -launcher ssh -launcher-exec /usr/local/bin/agent -hosts one,two -n 2 alltoall.mpich5"}


@pytest.fixture
def builder(make_cluster):
    """A machine with the image at /image, and its golden snapshot."""
    if reason := launchers.lacking("openmpi5", "mpich5"):
        pytest.skip(reason)
    cluster = with_image(make_cluster, "open_hpc")
    cluster.head.root("clustercheck --image --root /image --save /opt/golden.json")
    return cluster


def drift(result):
    return {one["subject"]: {line["label"]: line["text"] for line in one["details"]}
            for one in result.report["findings"] if one["code"] == "baseline.drift"}


def test_whole_image_passes_whatever_the_path_and_is_not_touched(builder):
    before = builder.head.root("find /run/upper")
    plain, with_module = (builder.check(*WITH_BASELINE, env={"PATH": f"{first}/usr/local/bin:/usr/bin"})
                          for first in ("", f"{MPICH}/bin:"))
    for result in (plain, with_module):
        assert (result.status, result.report["findings"], result.report["unseen"]) == (0, [], [])
        assert result.report["caveats"] == [f"Found MPICH 5.0.2 in {MPICH} (module mpich/5.0.2).",
                                            f"Found Open MPI 5.0.11 in {OPEN_MPI} (module openmpi5/5.0.11)."]
    assert builder.head.root("find /run/upper") == before and builder.head.root("find /tmp -name '*rpm*'") == ""


def launch_in_image(head, module):
    """Whether a launch on two hosts runs, in the environment that the real module command gives."""
    environment = head.root(f"mkdir -p /opt/ohpc; mountpoint -q /opt/ohpc || mount --bind /image/opt/ohpc /opt/ohpc; "
                            f"MODULEPATH={open_hpc.MODULE_FOLDER} modulecmd sh --silent load gnu13 {module}")
    result = head.run(["chroot", "/image", "sh", "-c", f"{environment}\n{LINES[module]}"], user="root", cwd="/", seconds=8)
    head.kill([pid for pid, line in head.processes(uid=0).items() if any(word in line for word in ("alltoall", "prte", "hydra"))])
    return "all 2 ranks exchanged data" in result.out, result


@pytest.mark.spinning
@pytest.mark.parametrize("module, prefix", [("openmpi5", OPEN_MPI), ("mpich", MPICH)])
def test_gate_agrees_with_a_launch_whichever_file_is_removed(builder, module, prefix):
    head = builder.head
    head.root("for folder in proc dev sys; do mount --rbind /$folder /image/$folder; done")
    runs, real = launch_in_image(head, module)
    assert runs, real
    files = head.root(f"find /image{prefix} /image{open_hpc.UCX} /image{open_hpc.COMPILER} ! -type d ! -path '*/share/*'").split()
    of_system = head.root("ls /image/usr/lib/*/libc.so.6 /image/usr/lib/*/libm.so.6 /image/usr/lib64/ld-linux*").split()
    needed, disagreements = [], []
    for file in files + of_system:
        head.root(["mv", file, "/image/away"])
        runs, _ = launch_in_image(head, module)
        blames = [one["message"] for one in builder.check(*GATE).report["findings"] if prefix in str(one)]
        head.root(["mv", "/image/away", file])
        needed += [file] * (not runs)
        if runs == bool(blames):
            disagreements.append((file, "runs" if runs else "fails", blames))
    assert disagreements == [] and len(needed) > 10, needed


def test_deleted_mpi_is_an_error_and_drift(builder):
    builder.head.root(f"rm -r /image{MPICH}")
    assert MPICH in finding(builder.check(*GATE), "mpi.image-incomplete")["message"]
    builder.head.root(f"rm -r /image{PUBLIC}/moduledeps/gnu13/mpich")
    assert loud(builder.check(*GATE)) == []
    assert drift(builder.check(*WITH_BASELINE)) == {"mpi_installations": {"removed": f"{MPICH}/bin:mpich"}}
    assert loud(builder.check(*GATE, "--mpi", "mpich")) == [("mpi.image-no-mpi", ["head"])]


def test_accepted_image_keeps_nothing_of_a_removed_mpi(builder):
    builder.head.root(f"rm -r /image{MPICH} /image{PUBLIC}/moduledeps/gnu13/mpich; "
                      "clustercheck --image --root /image --baseline /opt/golden.json --accept")
    assert MPICH not in builder.head.read("/opt/golden.json")
    result = builder.check(*WITH_BASELINE)
    assert loud(result) == [] and "mpi_pieces" not in str(result.report["left_out"])


def test_image_without_an_mpi_fails_unless_that_is_meant(builder):
    builder.head.root("rm -r /image/opt/ohpc")
    result = builder.check(*GATE)
    assert (result.status, loud(result)) == (1, [("mpi.image-no-mpi", ["head"])])
    assert builder.check(*GATE, "--mpi", "none").status == 0


def test_changed_library_of_any_mpi_is_drift(builder):
    builder.head.root(f"sed -i s/5.0.2/5.0.3/ /image{MPICH}/lib/libmpi.so.12; rm /image{OPEN_MPI}/lib/openmpi/mca_btl_smcuda.so")
    changes = drift(builder.check(*WITH_BASELINE))
    assert changes[f"mpi_pieces.{MPICH}/bin:mpich"]["changed"].startswith("libmpi.so.12 ")
    assert changes[f"mpi_pieces.{OPEN_MPI}/bin:openmpi5"] == {"removed": "mca_btl_smcuda"} and len(changes) == 2


def test_lua_modulefile_outside_opt(builder):
    head = builder.head
    head.root(f"mkdir -p /image/sw/mpich; mv /image{MPICH} /image/sw/mpich/5.0.2; rm -r /image{PUBLIC}/moduledeps/gnu13/mpich")
    head.write("/image/usr/share/modulefiles/mpich/5.0.2.lua",
               'local base = pathJoin("/sw", myModuleName(), myModuleVersion())\nfamily("mpi")\ndepends_on("ucx", "gnu13")\n'
               'prepend_path("PATH", base .. "/bin")\n')
    result = builder.check(*GATE)
    assert loud(result) == [] and "Found MPICH 5.0.2 in /sw/mpich/5.0.2 (module mpich/5.0.2)." in result.report["caveats"]
    head.root("rm /image/sw/mpich/5.0.2/bin/hydra_pmi_proxy")
    assert "daemon" in finding(builder.check(*GATE), "mpi.image-incomplete")["message"]
    # An empty folder is where the nodes mount their software.
    head.root("rm -r /image/sw/*")
    result = builder.check(*GATE)
    assert loud(result) == [] and "mpich/5.0.2.lua was not checked" in result.report["unseen"][0]


@pytest.mark.parametrize("prefix, link", [
    ("/opt/nvidia/hpc_sdk/Linux_x86_64/24.5/comm_libs/12.4/hpcx/hpcx-2.19/mpich", ""), ("/opt/share/apps/mpich", ""),
    ("/usr/local/mpich/5.0", ""), ("/software/site/mpich", "ln -s /software/site /image/opt/site")])
def test_mpi_without_a_modulefile_is_found(builder, prefix, link):
    builder.head.root(f"mkdir -p /image{prefix}; cp -a /image{MPICH}/* /image{open_hpc.UCX}/* /image{prefix};"
                      f"cp /image{open_hpc.COMPILER}/lib64/* /image{prefix}/lib; rm -r /image/opt/ohpc; {link}")
    result = builder.check(*GATE)
    assert (loud(result), result.report["caveats"]) == ([], [f"Found MPICH 5.0.2 in {prefix}."])


@pytest.mark.parametrize("damage", [f"cd /image{MPICH}; rm -r lib bin/*; touch bin/mpicc",
                                    f"cd /image{PUBLIC}; rm -r moduledeps/gnu13/openmpi5 /image{OPEN_MPI}/bin"])
def test_remains_of_an_mpi_fail_the_gate(builder, damage):
    builder.head.root(damage)
    assert set(dict(loud(builder.check(*GATE)))) == {"mpi.image-incomplete"}


@pytest.mark.parametrize("file, line", [("fstab", "gpfs0 {} gpfs defaults"), ("auto.master", "{} /etc/auto.apps"),
                                        ("systemd/system/apps.mount", "Where={}")])
@pytest.mark.parametrize("folder", [MPICH, open_hpc.UCX])
def test_what_the_nodes_mount_is_unseen(builder, file, line, folder):
    builder.head.root(f"rm -r /image{folder}/*")
    assert builder.check(*GATE).status == 1
    builder.head.write(f"/image/etc/{file}", line.format(folder) + "\n")
    result = builder.check(*GATE)
    assert loud(result) == [] and result.report["unseen"]


def test_unknown_mpi_is_unseen(builder):
    builder.head.write("/image/opt/hpe/mpt/bin/mpirun", compile_c("int main(void) { return 0; }", "cc"), 0o755)
    result = builder.check(*GATE)
    assert (result.status, loud(result)) == (0, []) and "/opt/hpe/mpt is none that" in result.report["unseen"][0]


@pytest.mark.parametrize("name, pieces", [
    ("intel", "bin/mpirun bin/mpiexec.hydra bin/hydra_bstrap_proxy bin/hydra_pmi_proxy lib/libmpi.so.12 lib/libfabric.so.1 "
              "lib/libtcp-fi.so lib/librxm-fi.so"),
    ("mvapich", "bin/mpirun bin/hydra_pmi_proxy lib/libmpi.so.0 lib/libucp.so.0")])
def test_other_mpis_must_be_whole_too(builder, name, pieces):
    if reason := launchers.lacking(name):
        pytest.skip(reason)
    head, prefix = builder.head, f"/image/opt/{name}/1"
    head.root(f"mkdir -p {prefix}; cp -a {PACKAGES}/{name}/bin {PACKAGES}/{name}/lib {prefix};"
              "cp -n /usr/lib/*/lib[mz].so.[16] /usr/lib/*/librt.so.1 /usr/lib/*/libutil.so.1 /image/usr/lib")
    assert loud(builder.check(*GATE)) == []
    for piece in pieces.split():
        head.root(f"mv {prefix}/{piece} /image/away")
        assert piece.split("/")[1] in finding(builder.check(*GATE), "mpi.image-incomplete")["message"]
        head.root(f"mv /image/away {prefix}/{piece}")
    head.root(f"rm -f {prefix}/lib/*-fi.so")
    assert builder.check(*GATE).status == (name == "intel")


def test_glibc_that_is_too_old(builder):
    if reason := launchers.lacking("glibc217"):
        pytest.skip(reason)
    builder.head.write(f"/image{MPICH}/bin/hydra_pmi_proxy", compile_c("int main(void) { return 0; }", "cc"), 0o755)
    builder.head.root(f"cp $(find {PACKAGES}/glibc217 -name libc.so.6 | head -n 1) /image/usr/lib/*-gnu/libc.so.6")
    messages = [one["message"] for one in builder.check(*GATE).report["findings"] if MPICH in str(one)]
    assert any("libc.so.6 lacks the symbol version" in one and "GLIBC_2.34" in one for one in messages), messages


def test_sshd_without_a_library(builder):
    builder.head.root("rm /image/usr/lib/*/libwrap.so.0")
    result = builder.check(*GATE)
    assert loud(result) == [("ssh.image-incomplete", ["head"])]
    assert "libwrap.so.0, which /usr/sbin/sshd" in result.report["findings"][0]["message"]


def test_parameter_file_that_leaves_the_messages_to_ucx(builder):
    file = f"/image{OPEN_MPI}/etc/openmpi-mca-params.conf"
    builder.head.write(file, "btl = self\n")
    assert loud(builder.check(*GATE)) == []
    builder.head.append(file, "pml = ^ucx\n")
    assert loud(builder.check(*GATE)) == [("mpi.image-no-transport", ["head"])]


def test_rpm_packages_are_compared(builder, tmp_path):
    head = builder.head
    open_hpc.install_rpms(tmp_path, {"slurm-slurmd-ohpc": "24.05.1", "lmod-ohpc": "8.7.37"})
    head.root("rm -r /image/var/lib/rpm; ln -s /usr/lib/sysimage/rpm /image/var/lib/rpm")
    for file in tmp_path.iterdir():
        head.write(f"/image/usr/lib/sysimage/rpm/{file.name}", file.read_bytes())
    head.write("/image/usr/bin/rpm", "#!/bin/sh\ntouch /tmp/ran\n", 0o755)
    assert drift(builder.check(*WITH_BASELINE)) == {"installed_packages": {
        "changed": "slurm-slurmd-ohpc 23.11.6-1.el9 to 24.05.1-1.el9", "removed": "lustre-client 2.15.4-1.el9"}}
    assert not head.path("/tmp/ran").exists()


def test_rpm_database_that_cannot_be_read_is_unseen(builder):
    without_rpm = builder.check(*WITH_BASELINE, env={"PATH": "/usr/local/bin"})
    assert loud(without_rpm) == [] and "rpm is not installed" in without_rpm.report["unseen"][0]
    builder.head.write("/image/var/lib/rpm/rpmdb.sqlite", "damaged" * 1000)
    damaged = builder.check(*WITH_BASELINE)
    assert loud(damaged) == [] and "rpm's list of packages was not read" in damaged.report["unseen"][0]
    builder.head.root("cd /image/var/lib/rpm; rm *; echo RpmP > Packages.db")
    of_other_format = builder.check(*WITH_BASELINE)
    assert loud(of_other_format) == [] and "was not read" in of_other_format.report["unseen"][0]


def test_spare_plug_in_that_the_makers_expect_not_to_load(builder):
    """OpenHPC's has plug-ins for PBS, whether or not the site has that."""
    head = builder.head
    head.root(f"cd /tmp; cc -shared -o libpbs.so.0 -x c /dev/null; cc -shared -o /image{OPEN_MPI}/lib/openmpi/mca_plm_tm.so "
              f"-Wl,--no-as-needed libpbs.so.0; : > /image{OPEN_MPI}/etc/openmpi-mca-params.conf")
    assert finding(builder.check(*GATE), "mpi.image-incomplete")["severity"] == "warning"
    head.append(f"/image{PUBLIC}/moduledeps/gnu13/openmpi5/5.0.11", "setenv OMPI_MCA_mca_base_component_show_load_errors 0\n")
    assert finding(builder.check(*GATE), "mpi.image-incomplete")["severity"] == "note"


@pytest.mark.parametrize("pack, kind", [
    ("tar -cf packed -C small .", "an archive"), ("tar -czf packed -C small .", "an archive"),
    ("mksquashfs small packed -quiet", "a squashfs"),
    ("umoci init --layout packed; umoci new --image packed:TAG; umoci insert --rootless --image packed:TAG small /", "an OCI")])
def test_packed_image_gets_a_command_that_unpacks_it(machine, pack, kind):
    machine.head.write("/home/mpi/small/etc/os-release", "NAME=Small\n")
    assert machine.head.run(pack).status == 0
    refusal = machine.run("--image", "--root", "packed")
    assert_refused(refusal, kind)
    unpacking = machine.head.run(refusal.err.split("with: ")[1].split(";")[0])
    assert unpacking.status == 0 and machine.head.read("/home/mpi/rootfs/etc/os-release") == "NAME=Small\n", unpacking


def test_sif_file_gets_advice(machine):
    machine.head.write("/home/mpi/node.sif", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0")
    assert_refused(machine.run("--image", "--root", "node.sif"), "apptainer build --sandbox rootfs node.sif")


@pytest.mark.parametrize("path", ["/usr/bin/mpiexec", "/opt/pbs/bin/mpiexec"])
def test_mpiexec_of_a_scheduler_is_no_mpi(builder, path):
    builder.head.write(f"/image{path}", '#!/bin/sh\nexec srun "$@"\n', 0o755)
    assert builder.check(*GATE).report["unseen"] == []
    builder.head.root("rm -r /image/opt/ohpc")
    assert loud(builder.check(*GATE)) == [("mpi.image-no-mpi", ["head"])]


def test_open_mpi_that_was_built_for_srun_alone(builder):
    builder.head.root(f"cd /image{OPEN_MPI}; rm -r bin/mpirun bin/mpiexec bin/prte* lib/libprrte* share/prte")
    result = builder.check(*GATE, "--trial")
    assert (result.status, loud(result)) == (0, []) and "has no launcher of its own" in result.report["unseen"][0]
    builder.head.root(f"rm /image{OPEN_MPI}/lib/libpmix.so.2")
    assert "libpmix.so.2" in finding(builder.check(*GATE), "mpi.image-incomplete")["message"]


def test_library_elsewhere_in_the_bundle_takes_a_script_that_adds_it(builder):
    builder.head.root(f"cd /image; mkdir opt/kit; mv .{MPICH} opt/kit/mpich; mv .{open_hpc.UCX} opt/kit/ucx; "
                      f"cp .{open_hpc.COMPILER}/lib64/* opt/kit/mpich/lib; rm -r opt/ohpc")
    assert {code for code, _ in loud(builder.check(*GATE))} == {"mpi.image-incomplete"}
    builder.head.write("/image/opt/kit/init.sh", "export LD_LIBRARY_PATH=$KIT/ucx/lib\n")
    result = builder.check(*GATE, "--trial")
    assert (result.status, loud(result)) == (0, []) and "libucp.so.0" in result.report["unseen"][0]


@pytest.mark.parametrize("folder, status", [(open_hpc.UCX, 0), ("/opt/old-ucx", 1)])
def test_library_path_of_the_profile_is_left_to_the_trial(builder, folder, status):
    builder.head.root(f"cd /image; cp .{open_hpc.COMPILER}/lib64/* .{MPICH}/lib; rm -r .{PUBLIC}/module* .{OPEN_MPI}")
    builder.head.write("/image/etc/profile.d/site.sh", f"export LD_LIBRARY_PATH={folder}/lib\n")
    assert (loud(builder.check(*GATE)), builder.check(*GATE, "--trial").status) == ([], status)


def test_function_that_an_older_library_lacks_is_only_a_warning(builder):
    """The loader looks for it at its first call, which may never come."""
    builder.head.root(f"cd /image{MPICH};"
                      "echo 'void old_a(void) {} void old_b(void) {}' | cc -shared -o lib/libold.so -x c -;"
                      "echo 'void old_a(void), old_b(void); int main(int n) { old_a(); if (n > 99) old_b(); }' | "
                      "cc -Wl,-z,lazy -o bin/hydra_pmi_proxy -x c - -Llib -lold;"
                      "echo 'void old_a(void) {}' | cc -shared -o lib/libold.so -x c -")
    lack = finding(builder.check(*GATE), "mpi.image-incomplete")
    assert lack["severity"] == "warning" and "libold.so lacks symbols such as old_b" in lack["message"]


@pytest.mark.parametrize("group, severity", [(2000, "warning"), (0, "error"), (4, "error")])
def test_mpi_for_one_group(builder, group, severity):
    builder.head.root(f"chgrp {group} /image{MPICH}; chmod 750 /image{MPICH}")
    for user in ("root", "mpi"):
        assert finding(builder.check(*GATE, user=user, cwd="/"), "mpi.closed-to-users")["severity"] == severity


def test_printed_fix_opens_the_image(builder):
    builder.head.root(f"cd /image; chmod 600 .{MPICH}/lib/libmpi.so.12; chmod 700 .{MPICH}/bin/hydra_pmi_proxy; chmod 755 tmp")
    fixes = [one["fix"].removeprefix("in the image: ") for one in builder.check(*GATE).report["findings"]]
    builder.head.root("; ".join(fixes).replace(" /", " /image/"))
    assert len(fixes) == 2 and loud(builder.check(*GATE)) == []


def test_tmp_that_the_nodes_mount_is_not_judged(builder):
    builder.head.root("chmod 755 /image/tmp; echo 'tmpfs /tmp tmpfs defaults' > /image/etc/fstab")
    assert builder.check(*GATE, "--trial").report["verdict"] == "pass"


@pytest.mark.parametrize("home", ["/root", "/home/ann"])
def test_private_key_fails_the_gate(builder, home):
    builder.head.root(f"mkdir -pm 700 /image{home}/.ssh; cp /run/user_key.pub /image{home}/.ssh/authorized_keys")
    assert loud(as_root(builder)) == []
    builder.head.root(f"cp /run/user_key /image{home}/.ssh/cluster")
    assert f"{home}/.ssh/cluster" in str(finding(as_root(builder), "ssh.baked-private-key"))
    assert "not searched for private keys" in builder.check(*GATE).report["unseen"][0]


def test_broken_image_is_not_accepted(builder):
    golden = builder.head.read("/opt/golden.json")
    builder.head.root(f"rm /image{MPICH}/bin/hydra_pmi_proxy")
    result = builder.run(*WITH_BASELINE, "--accept", user="root", cwd="/")
    assert result.status == 1 and "Not accepted, for errors other than drift: the image (mpi.image-incomplete)." in result.out
    assert builder.head.read("/opt/golden.json") == golden


@pytest.mark.parametrize("profile, folder, unseen", [("", "modules/all", False), ("module use $SITE/mods", "mods", True)])
def test_modules_to_which_no_plain_path_leads(builder, profile, folder, unseen):
    builder.head.root(f"cd /image; mkdir -p opt/eb/{folder};"
                      f"mv .{PUBLIC}/modulefiles/* .{PUBLIC}/moduledeps/gnu13/* opt/eb/{folder};"
                      f"sed -i '/^family/a module load gnu13' opt/eb/{folder}/*mpi*/*; echo '{profile}' > etc/profile.d/lmod.sh")
    result = builder.check(*GATE)
    assert loud(result) == [] and bool(result.report["unseen"]) == unseen


@pytest.mark.parametrize("change, unseen", [("mv libmpi.so.12 libmpi.so.1", False), ("rm libmpi.so.12; touch libmpi.a", True)])
def test_library_of_another_number_or_only_a_static_one(builder, change, unseen):
    builder.head.root(f"cd /image{MPICH}/lib; {change}")
    result = builder.check(*GATE)
    assert (loud(result), bool(result.report["unseen"])) == ([], unseen)
