"""Ways to damage an image, for holding the gate against a real launch. Each is a script that runs in the image's root."""
from dataclasses import dataclass

from cluster.open_hpc import COMPILER, MODULE_FOLDER, MPICH, OPEN_MPI, PUBLIC, UCX

OPEN_MPI_MODULE = f".{PUBLIC}/moduledeps/gnu13/openmpi5/5.0.11"
MPICH_MODULE = f".{PUBLIC}/moduledeps/gnu13/mpich/5.0.2"
WITHOUT_UCX_MODULE = f"sed -i '/^depends-on ucx/d; /^module load ucx/d' {OPEN_MPI_MODULE} {MPICH_MODULE}"
PLUG_INS = "usr/lib/*/openmpi/lib/openmpi3"
PARAMETERS = "etc/openmpi/openmpi-mca-params.conf"


@dataclass
class Damage:
    image: str
    script: str
    launches: bool = False
    shows_in_files: bool = True  # the gate fails it without --trial
    words: str = ""  # of the finding


def stub(path, soname):
    return f"library=$(realpath {path}); rm $library; cc -shared -Wl,-soname,{soname} -o $library -x c /dev/null"


def zero_code_of(path):
    """Its headers and its size stay."""
    return (f"set -- $(readelf -SW {path} | sed -n 's/.* \\.text  *PROGBITS  *//p'); "
            f"dd if=/dev/zero of={path} seek=$((0x$2)) count=$((0x$3)) bs=1M oflag=seek_bytes iflag=count_bytes conv=notrunc")


# Those that the code was written for.
KNOWN = {
    "library_for_root_only": Damage("open_hpc", f"chmod 600 .{OPEN_MPI}/lib/libmpi.so.40", words="libmpi.so.40 has mode 600"),
    "tmp_for_root_only": Damage("debian", "chmod 755 tmp", words="chmod 1777 /tmp"),
    "loader_not_executable": Damage("debian", "chmod 644 usr/lib/*/ld-linux*", words="has mode 644"),
    "shell_cut_short": Damage("open_hpc", "truncate -s 9000 usr/bin/sh", words="the end of sh"),
    "ldconfig_forgotten": Damage("open_hpc", f"{WITHOUT_UCX_MODULE}; echo {UCX}/lib > etc/ld.so.conf", words="ld.so.cache lacks"),
    "only_the_cache_has_the_folder": Damage("open_hpc", f"{WITHOUT_UCX_MODULE}; ldconfig -r . {UCX}/lib", launches=True),
    "ucx_without_symbols": Damage("open_hpc", stub(f".{UCX}/lib/libucp.so.0", "libucp.so.0"), words="libucp.so.0 lacks symbols"),
    "required_module_gone": Damage("open_hpc", f"echo 'depends-on hwloc' >> {OPEN_MPI_MODULE}", words="lacks the module hwloc"),
    "ucx_that_no_module_loads": Damage("open_hpc", WITHOUT_UCX_MODULE, words="libucp.so.0"),
    "module_that_sources_a_file": Damage(
        "open_hpc", f"{WITHOUT_UCX_MODULE}; echo 'prepend-path LD_LIBRARY_PATH {UCX}/lib' > .{PUBLIC}/ucx.tcl; "
                    f"echo 'source {PUBLIC}/ucx.tcl' | tee -a {OPEN_MPI_MODULE} {MPICH_MODULE}", launches=True),
    "module_with_try_load": Damage("open_hpc", f"sed -i 's/^module load/module try-load/' {MPICH_MODULE}", launches=True),
    "prefix_for_root_only": Damage("open_hpc", f"chmod 750 .{MPICH}", words="5.0.2 has mode 750"),
    "modulefile_for_root_only": Damage("open_hpc", f"chmod 600 .{MODULE_FOLDER}/ucx/1.22.0", words="1.22.0 has mode 600"),
    "launcher_for_root_only": Damage("debian", "chmod 744 usr/bin/orterun", words="orterun has mode 744"),
    "module_without_its_library_path": Damage("open_hpc", f"sed -i /LD_LIBRARY_PATH/d {MPICH_MODULE}", shows_in_files=False),
    "alternatives_link_gone": Damage("debian", "rm etc/alternatives/mpirun", words="the launcher, /usr/bin/mpirun"),
    "help_files_gone": Damage("open_hpc", f"rm -r .{OPEN_MPI}/share", launches=True),
    "plug_in_for_files_cut_short": Damage("debian", f"truncate -s 9000 {PLUG_INS}/mca_fcoll_vulcan.so", launches=True),
    "tcp_alone": Damage("debian", f"echo '\\nbtl = self,tcp' >> {PARAMETERS}", launches=True),
    "tcp_alone_on_one_device": Damage(
        "debian", f"echo '\\nbtl = self,tcp\\nbtl_tcp_if_include = eth0' >> {PARAMETERS}", launches=True),
    "needed_plug_in_gone": Damage("debian", f"rm {PLUG_INS}/mca_ess_hnp.so", words="mca_ess_hnp"),
    "spare_plug_in_without_its_library": Damage("debian", "rm usr/lib/*/libpsm2.so*", launches=True),
}

# Thought up once the code was written.
INVENTED = {
    "root_folder_from_mktemp": Damage("debian", "chmod 700 ."),
    "built_by_an_account_under_umask_027": Damage("open_hpc", f"chown -R 1500:1500 .{UCX}; chmod -R o-rwx .{UCX}"),
    "link_into_roots_home": Damage(
        "open_hpc", f"chmod 700 root; mv .{MPICH}/lib/libmpi.so.12 root; ln -s /root/libmpi.so.12 .{MPICH}/lib"),
    "cache_for_root_only": Damage("open_hpc", f"{WITHOUT_UCX_MODULE}; ldconfig -r . {UCX}/lib; chmod 600 etc/ld.so.cache"),
    "cache_of_a_folder_that_has_moved": Damage(
        "open_hpc", f"{WITHOUT_UCX_MODULE}; ldconfig -r . {UCX}/lib; mv .{UCX} .{UCX}-1; echo {UCX}-1/lib > etc/ld.so.conf"),
    "library_that_is_an_lfs_pointer": Damage("open_hpc", f"echo 'version https://git-lfs' > .{UCX}/lib/libucs.so.0"),
    "library_with_zeroed_code": Damage("open_hpc", zero_code_of(f".{MPICH}/lib/libmpi.so.12"), shows_in_files=False),
    "proxy_that_is_another_program": Damage("open_hpc", f"cp /usr/bin/false .{MPICH}/bin/hydra_pmi_proxy", shows_in_files=False),
    "module_with_the_old_prefix": Damage(
        "open_hpc", f"echo 'setenv OMPI_PRTERUN {PUBLIC}/mpi/openmpi5-gnu12/bin/prterun' >> {OPEN_MPI_MODULE}",
        shows_in_files=False),
    "profile_that_chooses_a_lost_pml": Damage("debian", "echo 'export OMPI_MCA_pml=yalla' > etc/profile.d/site.sh",
                                              shows_in_files=False),
    "parameter_file_that_chooses_a_lost_pml": Damage("debian", f"echo '\npml = yalla' >> {PARAMETERS}"),
    "tmp_gone": Damage("debian", "rm -r tmp"),
    "plug_in_folder_for_root_only": Damage("debian", f"chmod 700 {PLUG_INS}"),
    "pmix_of_another_build": Damage("open_hpc", stub(f".{OPEN_MPI}/lib/libpmix.so.2", "libpmix.so.2")),
    "shadowed_by_an_empty_library": Damage("open_hpc", f": > .{COMPILER}/lib64/libm.so.6"),
    "library_in_another_systems_folder": Damage("debian", "mv usr/lib/*/libevent_core* usr/lib64"),
    "launcher_that_may_only_be_run": Damage("debian", "chmod 711 usr/bin/orterun usr/bin usr/lib", launches=True),
    "closed_copy_before_an_open_one": Damage("open_hpc", f"install -m 600 usr/lib/*/libm.so.6 .{UCX}/lib", launches=True),
    "library_without_functions": Damage("debian", stub("usr/lib/*/libudev.so.1", "libudev.so.1")),
    "hidden_version_of_a_module": Damage(
        "open_hpc", f"mv .{MODULE_FOLDER}/ucx/1.22.0 .{MODULE_FOLDER}/ucx/.1.22.0; "
                    f"sed -i 's| ucx$| ucx/.1.22.0|' {OPEN_MPI_MODULE} {MPICH_MODULE}", launches=True),
    "no_hosts_file_and_no_cache": Damage("debian", "rm etc/ld.so.cache; : > etc/hosts", launches=True),
    "parameter_that_names_a_program": Damage("debian", f"echo '\norte_fork_agent = env' >> {PARAMETERS}", launches=True),
}
DAMAGES = KNOWN | INVENTED
