#include "hydra.hpp"

#include "installation.hpp"

namespace cc {

std::vector<LaunchOption> hydra_options() {
  using enum Meaning;
  return {
      {"f hostfile machinefile", hostfile, 1},
      {"hosts host hostlist", hosts, 1},
      {"n np", ranks, 1},
      {"ppn", ranks_per_host, 1},
      {"genv", global_variable, 2},
      {"env", program_variable, 2},
      {"genvlist envlist", export_list, 1},
      {"genvnone envnone", export_none, 0},
      {"wdir", directory, 1},
      {"configfile", app_file, 1},
      {"launcher bootstrap", setting, 1, "HYDRA_LAUNCHER"},
      {"launcher-exec bootstrap-exec", setting, 1, "HYDRA_LAUNCHER_EXEC"},
      {"iface", setting, 1, "HYDRA_IFACE"},
      {"localhost", setting, 1, "HYDRA_LOCALHOST"},
      {"rmk", unread, 1},
      {"bind-to binding", binding, 1},
      {"map-by membind demux nameserver prepend-pattern", none, 1},
      {"genvall envall enable-x disable-x dac disable-auto-cleanup enable-auto-cleanup", none, 0},
      {"usize", cosmetic, 1},
      {"verbose v debug print-all-exitcodes profile prepend-rank l", cosmetic, 0},
      {"outfile-pattern errfile-pattern outfile errfile", output_file, 1},
      {"h help info V version", no_trial, 0},
  };
}

SettingSources hydra_settings(std::string_view further_variables) {
  Strings variables = split(
      "HYDRA_IFACE HYDRA_LAUNCHER HYDRA_LAUNCHER_EXEC HYDRA_LAUNCHER_EXTRA_ARGS HYDRA_BOOTSTRAP "
      "HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_IFACE I_MPI_HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP_EXEC "
      "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS");
  append(variables, split(further_variables));
  return {variables, {}, {}};
}

Severity Hydra::grade(Hazard hazard) const {
  switch (hazard) {
    case Hazard::listed_twice:
    case Hazard::same_hostname:
    case Hazard::ranks_over_cores:
    case Hazard::tmp_unusable: return Severity::warning;
    case Hazard::localhost_listed:
      return is_localhost(callback(head_id).name) ? Severity::error : Severity::note;
    default: return Severity::note;
  }
}

Settings Hydra::remedy(Remedy remedy) const {
  if (remedy == Remedy::bind_to_cores) return {{"bind-to", {"-bind-to", "core"}}};
  if (remedy == Remedy::unbind && !job_.launch.binding.empty()) return {{"bind-to", {"-bind-to", "none"}}};
  return {};
}

Reading Hydra::reading(Syntax syntax) const {
  switch (syntax) {
    case Syntax::crlf:
    case Syntax::unended_comment:
    case Syntax::dotted_user:
    case Syntax::repeated_slots:
    case Syntax::max_below_slots:
    case Syntax::colon_count:
    case Syntax::hydra_user:
    case Syntax::binding: return {};
    case Syntax::bom:
    case Syntax::range:
    case Syntax::exclusion: return {Severity::error, "takes it for part of a name, and hangs"};
    case Syntax::several_hosts: return {Severity::error, "reads one name per line, and fails or hangs"};
    case Syntax::ipv6: return {Severity::error, "splits it at the colons"};
    default: return {Severity::error, "rejects the file"};
  }
}

bool Hydra::is_local(const Host& host, const Machine& head, const Strings& aliases) const {
  // Hydra takes user@host for one name, and so always reaches that host by ssh.
  if (!host.user.empty()) return false;
  return Starter::is_local(host, head, aliases) || host.name == "127.0.1.1" ||
         (habits.resolves_aliases && has(aliases, host.name));
}

std::string Hydra::hostfile_line(const Host& host) const {
  return host.slots == 0 ? "" : Starter::hostfile_line(host);
}

bool Hydra::uses_ssh() const { return Starter::uses_ssh() || one_of(chosen_launcher(), {"ssh", "rsh"}); }

std::string Hydra::reason_for_ssh() const {
  if (Starter::uses_ssh() || !uses_ssh()) return "";
  if (job_.launch.settings.contains("HYDRA_LAUNCHER"))
    return text("the launcher {} in the launch line", chosen_launcher());
  for (const char* name : {"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"})
    if (!setting({name}).empty()) return text("{}={}", name, setting({name}));
  return "";
}

RemoteShell Hydra::remote_shell() const {
  RemoteShell shell;
  if (chosen_launcher() == "rsh") shell = {{"rsh"}, "the launcher rsh"};
  for (const char* name : {"I_MPI_HYDRA_BOOTSTRAP_EXEC", "HYDRA_BOOTSTRAP_EXEC", "HYDRA_LAUNCHER_EXEC"})
    if (Strings words = split(setting({name})); !words.empty())
      shell = {words, job_.launch.settings.contains(name) ? "-launcher-exec in the launch line"
                                                          : text("the variable {}", name)};
  // A scheduler that starts the daemons as a step exports that step's arguments under these names.
  if (scheduler_of(job_).steps == nullptr)
    shell.extra_arguments =
        split(setting({"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"}));
  append(shell.command, shell.extra_arguments);
  return shell;
}

bool Hydra::listens_on(const Machine& /*machine*/, const Interface& interface) const {
  return chosen_interface().empty() || interface.name == chosen_interface();
}

Settings Hydra::callback_remedy(const Interface& good) const {
  return good.family() == IpFamily::v4 ? Settings{set_variable("HYDRA_IFACE", good.name)} : Settings{};
}

Daemon Hydra::daemon() const {
  const std::string& folder = job_.launcher.home;
  if (folder.empty()) return {};
  Daemon daemon{daemon_, folder + "/" + daemon_, dir_name(folder)};
  if (!uses_ssh() && !contains(setting({"HYDRA_LAUNCHER_EXTRA_ARGS"}), "--export"))
    for (const auto& name : split(value_of(job_.launcher.facts, withheld_from_steps)))
      daemon.variables[name] = "";
  return daemon;
}

Setting Hydra::set_variable(const std::string& name, const std::string& value) const {
  if (name == "HYDRA_IFACE") return {name, {"-iface", value}};
  return {name, {"-genv", name, value}, {{name, value}}};
}

TrialHabits Hydra::trial_habits() const {
  return {.size_variable = "PMI_SIZE",
          .libraries = libraries_near(job_.launcher, library_names_of(Family::mpich)),
          .mark_variables = {},
          // -usize is only reported to the ranks. The daemons' port is no mark: the next job may get it too.
          .mark_option = {"-usize", mark_number_word},
          .shell_argument_names = {"HYDRA_LAUNCHER_EXTRA_ARGS"}};
}

Settings Hydra::ways_around() const {
  return {{"HWLOC_COMPONENTS", {}, {{"HWLOC_COMPONENTS", "-gl"}}},
          habits.family == Family::intel ? set_variable("I_MPI_FABRICS", "ofi")
                                         : set_variable("MPIR_CVAR_NOLOCAL", "1")};
}

std::string Hydra::trial_obstacle() const {
  const std::string chosen = chosen_launcher();
  if (one_of(chosen, {"manual", "persist"})) return text("the {} launcher starts no daemons", chosen);
  return !job_.is_in_allocation() && !one_of(chosen, {"", "ssh", "rsh", "fork"}) ? would_submit_a_job : "";
}

}  // namespace cc
