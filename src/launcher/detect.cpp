// Finding the launcher on the head, and the places its settings come from.
#include "launcher/models.hpp"

namespace cc {
namespace {

std::string word_after(std::string_view whole, std::string_view mark) {
  const Strings words = split(before(after(whole, mark), "\n"), " \t\r'\",");
  return words.empty() ? "" : words.front();
}

// Hydra looks beside the path that it was started by, and Open MPI beside its real file. A wrapper
// script tells nothing, so then the daemon's own place on the PATH decides. Empty if it is unknown.
std::string daemon_folder(const Launcher& launcher) {
  const std::string real = Root().resolve(launcher.path).value_or(launcher.path);
  const std::string daemon = daemon_name(launcher.kind);
  const bool is_script = Root().read(real, 2) == "#!";
  if (!is_script && launcher.kind == LauncherKind::mpich)
    return launcher.path.starts_with("/") ? dir_name(launcher.path)
                                          : Root().resolve(dir_name(launcher.path)).value_or("");
  const auto found =
      daemon.empty() ? std::nullopt : Root().which(daemon, dir_name(real) + ":" + search_path());
  return found ? dir_name(*found) : "";
}

Launcher ask(const std::string& command) {
  const auto path = Root().which(command, search_path());
  if (!path) return {};
  const Output output = run({{*path, "--version"}, {}, true}, 5s);
  Launcher launcher = identify_launcher(output.out + output.err);
  launcher.path = *path;
  launcher.home = daemon_folder(launcher);
  const std::string prefix = dir_name(launcher.home);
  // Debian and Red Hat move the system's files out of the prefix.
  Strings folders{prefix + "/etc"};
  if (launcher.home.empty()) folders = {"/etc/openmpi"};
  if (prefix == "/usr" || prefix == "/" || prefix.starts_with("/usr/lib"))
    append(folders, Root().glob("/etc/openmpi*"));
  launcher.system_parameters = folders.front();
  for (const auto& folder : folders)
    if (Root().exists(folder + "/openmpi-mca-params.conf")) launcher.system_parameters = folder;
  return launcher;
}

}  // namespace

std::string daemon_name(LauncherKind kind) {
  switch (kind) {
    case LauncherKind::openmpi4: return "orted";
    case LauncherKind::openmpi5: return "prted";
    case LauncherKind::mpich: return "hydra_pmi_proxy";
    case LauncherKind::intel: return "hydra_bstrap_proxy";
    default: return "";
  }
}

Launcher identify_launcher(std::string_view version_text) {
  Launcher launcher;
  for (const char* mark : {"(Open MPI) ", "(OpenRTE) "}) {
    if (!contains(version_text, mark)) continue;
    launcher.version = word_after(version_text, mark);
    launcher.kind =
        to_integer(before(launcher.version, ".")) >= 5 ? LauncherKind::openmpi5 : LauncherKind::openmpi4;
  }
  if (contains(version_text, "Intel(R) MPI")) {
    launcher.kind = LauncherKind::intel;
    launcher.version = word_after(version_text, "Version ");
  } else if (contains(version_text, "HYDRA build details")) {
    launcher.kind = LauncherKind::mpich;
    launcher.version = word_after(version_text, "Version:");
    launcher.device = word_after(version_text, "--with-device=");
    // Without that option, builds use ch3 before 3.4 and libfabric since.
    if (launcher.device.empty()) launcher.device = launcher.version < "3.4" ? "ch3" : "ch4:ofi";
  }
  launcher.library = launcher.kind;
  return launcher;
}

Launcher detect_launcher(const std::string& command, std::optional<LauncherKind> wanted) {
  if (wanted == LauncherKind::none) return {};
  if (wanted == LauncherKind::slurm || (!wanted && base_name(command) == "srun")) {
    Launcher launcher = detect_launcher("", std::nullopt);
    launcher.kind = LauncherKind::slurm;
    return launcher;
  }
  Strings commands{"mpirun", "mpiexec"};
  if (wanted) append(commands, {"mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra"});
  for (const auto& candidate : command.empty() ? commands : Strings{command})
    if (Launcher found = ask(candidate); wanted ? found.kind == *wanted : found.kind != LauncherKind::none)
      return found;
  Launcher assumed;
  assumed.kind = assumed.library = wanted.value_or(LauncherKind::none);
  assumed.system_parameters = "/etc/openmpi";
  return assumed;
}

const Strings& parameters_with_side_effects() {
  static const Strings names = split(
      "orte_output_filename orte_xml_file orte_report_uri orte_report_events orte_fork_agent orte_xterm "
      "prte_exec_agent prte_fork_agent prte_report_uri prte_output mpi_show_mca_params_file "
      "pml_monitoring_filename");
  return names;
}

Strings libraries_near(const Launcher& launcher, const Strings& names) {
  Strings places;
  for (const char* folder : {"lib", "lib64", "lib/release"})
    for (const auto& name : launcher.home.empty() ? Strings{} : names)
      places.push_back(text("{}/{}/{}", dir_name(launcher.home), folder, name));
  append(places, names);
  return places;
}

SettingSources setting_sources(const Launcher& launcher) {
  SettingSources sources;
  sources.parameters = split(
      "btl pml mtl pml_ucx_tls btl_tcp_if_include btl_tcp_if_exclude btl_tcp_port_min_v4 "
      "btl_tcp_port_range_v4 "
      "oob_tcp_if_include oob_tcp_if_exclude oob_tcp_dynamic_ipv4_ports oob_tcp_static_ipv4_ports "
      "prte_if_include "
      "prte_if_exclude plm plm_rsh_agent plm_ssh_agent orte_rsh_agent plm_rsh_args plm_ssh_args "
      "plm_rsh_no_tree_spawn "
      "plm_ssh_no_tree_spawn plm_rsh_assume_same_shell plm_ssh_assume_same_shell routed routed_radix "
      "rml_base_radix regx "
      "orte_keep_fqdn_hostnames prte_keep_fqdn_hostnames orte_default_hostfile prte_default_hostfile "
      "orte_tmpdir_base "
      "prte_tmpdir_base rmaps_base_oversubscribe rmaps_base_mapping_policy rmaps_default_mapping_policy "
      "hwloc_base_binding_policy hwloc_default_binding_policy");
  sources.variables = split(
      "PATH LD_LIBRARY_PATH PYTHONPATH PYTHONHOME TMPDIR TEMP TMP OMPI_ALLOW_RUN_AS_ROOT "
      "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM "
      "UCX_NET_DEVICES UCX_TLS "
      "UCX_TCP_PORT_RANGE FI_PROVIDER FI_TCP_IFACE FI_TCP_PORT_LOW_RANGE FI_TCP_PORT_HIGH_RANGE "
      "MPIEXEC_PORT_RANGE "
      "MPIR_CVAR_CH3_PORT_RANGE MPICH_PORT_RANGE HYDRA_HOST_FILE HYDRA_IFACE HYDRA_LAUNCHER "
      "HYDRA_LAUNCHER_EXEC "
      "HYDRA_LAUNCHER_EXTRA_ARGS HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_HOST_FILE "
      "I_MPI_HYDRA_IFACE "
      "I_MPI_HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS "
      "I_MPI_HYDRA_BRANCH_COUNT "
      "I_MPI_OFI_PROVIDER I_MPI_PORT_RANGE SLURM_JOB_CPUS_PER_NODE");
  append(sources.parameters, parameters_with_side_effects());
  for (const auto& parameter : sources.parameters)
    append(sources.variables, {"OMPI_MCA_" + parameter, "PRTE_MCA_" + parameter});
  if (launcher.library == LauncherKind::mpich || launcher.library == LauncherKind::intel) return sources;
  const std::string folder = launcher.system_parameters.empty() ? "/etc/openmpi" : launcher.system_parameters;
  sources.files = {folder + "/openmpi-mca-params.conf", folder + "/openmpi-mca-params-override.conf",
                   "~/.openmpi/mca-params.conf"};
  if (launcher.library == LauncherKind::openmpi5)
    append(sources.files, {"~/.prte/mca-params.conf", folder + "/prte-mca-params.conf"});
  return sources;
}

}  // namespace cc
