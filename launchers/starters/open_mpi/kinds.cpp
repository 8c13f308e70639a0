// Recognising Open MPI, and looking at its installation.
#include "installation.hpp"
#include "lib/base/elf.hpp"
#include "lib/process/parameter_files.hpp"
#include "starters/open_mpi/prrte.hpp"
#include "starters/open_mpi/starter.hpp"

namespace cc::starters::open_mpi {
namespace {

SettingSources settings() {
  SettingSources sources = open_mpi_settings(
      "oob_tcp_if_include oob_tcp_if_exclude oob_tcp_dynamic_ipv4_ports oob_tcp_static_ipv4_ports "
      "prte_if_include prte_if_exclude plm plm_rsh_agent plm_ssh_agent orte_rsh_agent plm_rsh_args "
      "plm_ssh_args plm_rsh_no_tree_spawn plm_ssh_no_tree_spawn plm_rsh_assume_same_shell "
      "plm_ssh_assume_same_shell routed routed_radix rml_base_radix regx orte_keep_fqdn_hostnames "
      "prte_keep_fqdn_hostnames orte_default_hostfile prte_default_hostfile orte_tmpdir_base "
      "prte_tmpdir_base rmaps_base_oversubscribe rmaps_base_mapping_policy rmaps_default_mapping_policy "
      "hwloc_default_binding_policy orte_launch_agent prte_launch_agent plm_rsh_pass_libpath "
      "plm_ssh_pass_libpath plm_slurm_args prte_dynamic_ipv4_ports prte_static_ipv4_ports "
      "plm_rsh_disable_qrsh plm_ssh_disable_qrsh");
  for (const auto& parameter : sources.parameters) sources.variables.push_back("PRTE_MCA_" + parameter);
  append(sources.variables, {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"});
  return sources;
}

// Open MPI's own files are in its prefix even where PRRTE has another. Debian and Red Hat move them to /etc.
std::string guess_parameter_folder(const Launcher& launcher) {
  Strings prefixes;
  if (const auto real = Root().resolve(launcher.path)) prefixes.push_back(dir_name(dir_name(*real)));
  if (!launcher.home.empty()) prefixes.push_back(dir_name(launcher.home));
  for (const auto& prefix : prefixes) {
    Strings folders{prefix + "/etc"};
    if (prefix == "/usr" || prefix == "/" || prefix.starts_with("/usr/lib"))
      append(folders, Root().glob("/etc/openmpi*"));
    for (const auto& folder : folders)
      if (Root().exists(folder + "/openmpi-mca-params.conf")) return folder;
  }
  return launcher.home.empty() ? "/etc/openmpi" : prefixes.back() + "/etc";
}

std::string find_parameter_folder(const Launcher& launcher) {
  for (const std::string& program : {launcher.path.plain(), Root().resolve(launcher.path).value_or("")}) {
    const std::string teller = dir_name(program) + "/ompi_info";
    if (program.empty() || !Root().is_executable(teller)) continue;
    if (std::string folder = ask_for_parameter_folder(teller); !folder.empty()) return folder;
  }
  return guess_parameter_folder(launcher);
}

// Listing the components takes a quarter of a second, so it is only done where they may be missing.
void ask_about_scheduler(Launcher& launcher, int major, const Scheduler& scheduler) {
  const std::map<std::string, Strings> allocators{
      {"pbs", {"ras: tm", "ras: pbs"}}, {"lsf", {"ras: lsf"}}, {"grid_engine", {"ras: gridengine"}}};
  if (!allocators.contains(scheduler.name) || launcher.home.empty()) return;
  const std::string teller =
      major == 4 ? launcher.home + "/ompi_info" : beside_daemon(daemon_path(launcher, major), "prte_info");
  const Output told = run({.argv = {teller}, .detached = true, .role = Role::launcher_tool}, 10s);
  if (!contains(told.out, "MCA plm: ")) return;
  const auto has_component = [&](const std::string& name) {
    return contains(told.out, text("MCA {} (", name));
  };
  launcher.facts[reads_this_allocation] = any_in(allocators.at(scheduler.name), has_component) ? "yes" : "no";
  launcher.schedulers.emplace();
  if (has_component("plm: tm")) launcher.schedulers->emplace_back("pbs");
  if (has_component("plm: lsf")) launcher.schedulers->emplace_back("lsf");
  if (has_component("ras: gridengine")) launcher.schedulers->emplace_back("grid_engine");
}

// Each release of PRRTE may give its library another number.
Strings runtime_libraries(const Launcher& launcher, int major) {
  if (major == 4) return libraries_near(launcher, {"libopen-pal.so.40"});
  const std::string daemon = daemon_path(launcher, major);
  const Strings names = without(read_elf(Root().map(daemon, whole_file).bytes()).needed,
                                [](const std::string& name) { return !contains(name, "prrte"); });
  return libraries_near({.home = dir_name(daemon)}, names);
}

void read_runtime_library(Launcher& launcher, int major) {
  const MappedFile library = Root().map(find_library(runtime_libraries(launcher, major)));
  if (library.bytes().empty()) return;
  if (!has_any_text(library.bytes(), {major == 4 ? open_mpi_ipv6_mark : "static_ipv6_ports"}))
    launcher.facts[built_without_ipv6] = "yes";
  if (const Strings versions = major == 5 ? version_strings(library.bytes()) : Strings{}; !versions.empty())
    launcher.facts[runtime_version] = versions.front();
}

// The home is that of Open MPI's own programs and libraries, wherever PRRTE is.
void find_prrte(Launcher& launcher) {
  const std::string daemon = find_prrte_daemon(launcher.path);
  if (daemon.empty()) {
    const bool is_script = Root().read(launcher.path, 2) == "#!";
    if (const std::string stray = is_script || launcher.path.empty() ? "" : find_stray_daemon(launcher.path);
        !stray.empty())
      launcher.facts[stray_daemon] = stray;
    return;
  }
  const std::string real = Root().resolve(launcher.path).value_or("");
  const bool is_apart =
      has_any_text(Root().map(real).bytes(), {outer_prrte_mark}) ||
      (!is_same_file(dir_name(daemon), dir_name(real)) && Root().exists(dir_name(real) + "/ompi_info"));
  launcher.home = is_apart ? dir_name(real) : dir_name(daemon);
  if (is_apart || base_name(daemon) != "prted") launcher.daemon = daemon;
  if (!is_apart) return;
  const std::string told = ask_for_parameter_folder(beside_daemon(daemon, "prte_info"));
  launcher.runtime_parameters = told.empty() ? dir_name(dir_name(daemon)) + "/etc" : told;
}

std::string runtime_parameter_folder(const Launcher& launcher) {
  return launcher.runtime_parameters.empty() ? launcher.system_parameters
                                             : launcher.runtime_parameters.plain();
}

template <int major>
void examine(Launcher& launcher, const Scheduler& scheduler) {
  if (major == 4)
    launcher.home = find_daemon_folder(launcher, "orted");
  else
    find_prrte(launcher);
  launcher.system_parameters = find_parameter_folder(launcher);
  const std::string hostfile = runtime_parameter_folder(launcher) +
                               (major == 4 ? "/openmpi-default-hostfile" : "/prte-default-hostfile");
  if (!Root().config_lines(hostfile).empty()) launcher.facts[system_hostfile] = hostfile;
  read_runtime_library(launcher, major);
  note_withheld_search_paths(launcher, scheduler);
  ask_about_scheduler(launcher, major, scheduler);
}

template <int major>
bool recognise(std::string_view version_text, Launcher& launcher) {
  launcher.version = word_after(version_text, "(Open MPI) ") + word_after(version_text, "(OpenRTE) ");
  return !launcher.version.empty() && is_older(launcher.version, "5") == (major == 4);
}

template <int major>
Strings setting_files(const Launcher& launcher) {
  Strings files = open_mpi_files(launcher);
  if (major == 5)
    append(files, {"~/.prte/mca-params.conf", runtime_parameter_folder(launcher) + "/prte-mca-params.conf"});
  return files;
}

template <int major>
StarterKind kind() {
  return {.name = text("openmpi{}", major),
          .make = [](const Job& job) -> std::unique_ptr<Starter> {
            return std::make_unique<OpenMpi>(job, major);
          },
          .grammar = grammar(major),
          .recognise = recognise<major>,
          .commands = {"mpirun.openmpi"},
          .examine = examine<major>,
          .settings = settings(),
          .setting_files = setting_files<major>,
          .library =
              [](const Launcher& launcher) {
                return Library{Family::open_mpi,
                               launcher.version.empty() ? std::to_string(major) : launcher.version.plain()};
              },
          .facts = {{withheld_from_steps, TextKind::word}, {stray_daemon, TextKind::path}}};
}

}  // namespace

std::vector<StarterKind> kinds() { return {kind<4>(), kind<5>()}; }

}  // namespace cc::starters::open_mpi
