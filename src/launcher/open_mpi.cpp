#include "launcher/open_mpi.hpp"

#include <bit>

namespace cc {

std::unique_ptr<LauncherModel> make_open_mpi_model(const Job& job, int major) {
  return std::make_unique<OpenMpiModel>(job, major);
}

std::string OpenMpiModel::title() const {
  return "Open MPI " + (job_.launcher.version.empty() ? std::to_string(major_) : job_.launcher.version);
}

std::string OpenMpiModel::parameter(const std::string& name, const HostSettings& host) const {
  const auto in_file = [&](const HostSettings& where, std::string_view file) -> std::string {
    for (const auto& [path, values] : where.files)
      if (path.ends_with(file)) return value_of(values, name);
    return "";
  };
  const std::string variable = "OMPI_MCA_" + name;
  // Only version 5 sends the head's user file along.
  for (const auto& value :
       {in_file(host, "/openmpi-mca-params-override.conf"), value_of(job_.launch.settings, name),
        value_of(job_.launch.settings, variable), value_of(job_.head_settings.environment, variable),
        major_ == 5 ? in_file(job_.head_settings, ".openmpi/mca-params.conf") : "",
        value_of(host.environment, variable), in_file(host, ".openmpi/mca-params.conf")})
    if (!value.empty()) return value;
  return in_file(host, "/openmpi-mca-params.conf");
}

std::string OpenMpiModel::runtime_parameter(std::initializer_list<const char*> names) const {
  const HostSettings& head = job_.head_settings;
  for (const std::string name : names) {
    Strings values{value_of(job_.launch.settings, name)};
    if (major_ == 5) {
      values.push_back(value_of(head.environment, "PRTE_MCA_" + name));
      for (const auto& [path, file] : head.files)
        if (contains(base_name(dir_name(path)) + base_name(path), "prte"))
          values.push_back(value_of(file, name));
    }
    if (major_ == 4) values.push_back(parameter(name, head));
    for (const auto& value : values)
      if (!value.empty()) return value;
  }
  return "";
}

bool OpenMpiModel::runtime_flag(std::initializer_list<const char*> names) const {
  return !one_of(lower(runtime_parameter(names)), {"", "0", "false", "no"});
}

Setting OpenMpiModel::runtime_mca(const std::string& name4, const std::string& name5,
                                  const std::string& value) const {
  return major_ == 4 ? mca(name4, value) : Setting{name5, {"--prtemca", name5, value}};
}

bool OpenMpiModel::oversubscribes() const {
  const std::string policy =
      lower(runtime_parameter({"rmaps_default_mapping_policy", "rmaps_base_mapping_policy"}));
  return job_.launch.oversubscribe || runtime_flag({"rmaps_base_oversubscribe"}) ||
         contains(policy, ":oversub");
}

Severity OpenMpiModel::grade(Hazard hazard) const {
  const auto error_if = [](bool fatal, Severity otherwise) { return fatal ? Severity::error : otherwise; };
  const Variables& head = job_.head_settings.environment;
  switch (hazard) {
    case Hazard::listed_twice: return error_if(major_ == 5, Severity::warning);
    case Hazard::same_first_label: return error_if(!keeps_domains(), Severity::note);
    case Hazard::same_hostname: return error_if(major_ == 5, Severity::warning);
    case Hazard::ranks_over_slots: return error_if(!oversubscribes(), Severity::note);
    case Hazard::ranks_over_max_slots: return error_if(major_ == 5, Severity::warning);
    case Hazard::ranks_over_cores: {
      if (oversubscribes()) return Severity::note;
      const bool unbound = job_.launch.unbound || runtime_parameter({"hwloc_default_binding_policy",
                                                                     "hwloc_base_binding_policy"}) == "none";
      return error_if(major_ == 5 && !unbound, Severity::warning);
    }
    case Hazard::other_shell_family: return error_if(uses_ssh() && daemon().prefix_applies, Severity::note);
    case Hazard::running_as_root:
      return error_if(!job_.launch.allows_root && !(head.contains("OMPI_ALLOW_RUN_AS_ROOT") &&
                                                    head.contains("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM")),
                      Severity::note);
    case Hazard::tmp_unusable:
    case Hazard::no_interpreter_line:
    case Hazard::daemon_unusable: return Severity::error;
    case Hazard::shm_too_small: return Severity::warning;
    case Hazard::own_name_is_loopback: break;
  }
  return Severity::note;
}

Settings OpenMpiModel::remedy(Remedy remedy) const {
  switch (remedy) {
    case Remedy::keep_domains:
      return {runtime_mca("orte_keep_fqdn_hostnames", "prte_keep_fqdn_hostnames", "1")};
    case Remedy::odd_names: return {mca("regx", "naive")};
    case Remedy::flat_launch: return {runtime_mca("plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn", "1")};
    case Remedy::oversubscribe: return {{"oversubscribe", {"--oversubscribe"}}};
    case Remedy::unbind: return {{"bind-to", {"--bind-to", "none"}}};
    case Remedy::probe_shell:
      return {runtime_mca("plm_rsh_assume_same_shell", "plm_ssh_assume_same_shell", "0")};
    case Remedy::use_prefix: return {{"prefix", {"--prefix", daemon().prefix}}};
    case Remedy::allow_root: return {{"allow-root", {"--allow-run-as-root"}}};
  }
  return {};
}

Reading OpenMpiModel::reading(Syntax syntax) const {
  switch (syntax) {
    case Syntax::c_comment:
    case Syntax::slots_key:
    case Syntax::login_key:
    case Syntax::rank_line:
    case Syntax::ipv6: return {};
    case Syntax::colon_count:
      return {Severity::error, "takes the count for part of the name, or drops it silently", true};
    case Syntax::bare_count: return {Severity::error, "ignores the number and uses every core", true};
    case Syntax::several_hosts:
      return {Severity::error, "reads one name per line, and loses the others", true};
    case Syntax::exclusion: return {Severity::error, "uses that host anyway", true};
    case Syntax::dotted_user: return {Severity::error, "takes the user name for the host"};
    default: return {Severity::error, "rejects the file"};
  }
}

std::string OpenMpiModel::objection_to(const std::string& name) const {
  if (major_ == 5 || runtime_parameter({"regx"}) == "naive") return "";
  if (is_ipv6(name)) return "its daemons crash on a colon in a node name";
  return contains(keeps_domains() ? name : first_label(name), "_")
             ? "its daemons crash on an underscore in a node name"
             : "";
}

bool OpenMpiModel::is_local(const Host& host, const Machine& head, const Strings& aliases) const {
  const std::string& name = host.name;
  if (LauncherModel::is_local(host, head, aliases)) return true;
  if (!keeps_domains() && first_label(name) == first_label(head.hostname) &&
      (!contains(head.hostname, ".") || has(aliases, name)))
    return true;
  return major_ == 4 && (lower(name) == "localhost" || has(aliases, name));
}

std::string OpenMpiModel::hostfile_line(const Host& host) const {
  const bool dotted_user = contains(host.user, ".");
  std::string line = SshTarget{host.name, dotted_user ? "" : host.user, 0}.destination();
  if (host.slots) line += text(" slots={}", *host.slots);
  if (host.max_slots) line += text(" max_slots={}", std::max(*host.max_slots, host.slots.value_or(0)));
  if (dotted_user) line += " username=" + host.user;
  if (host.port != 0) line += text(" port={}", host.port);
  return line;
}

int OpenMpiModel::slots(const Host& host, const Machine* machine) const {
  if (host.slots || machine == nullptr) return host.slots.value_or(1);
  return job_.launch.hardware_threads ? machine->threads : machine->cores;
}

bool OpenMpiModel::uses_ssh() const {
  return LauncherModel::uses_ssh() || one_of(runtime_parameter({"plm"}), {"rsh", "ssh"});
}

Strings OpenMpiModel::remote_shell() const {
  Strings command =
      split(before(runtime_parameter({"plm_ssh_agent", "plm_rsh_agent", "orte_rsh_agent"}), ":"));
  if (command.empty()) command = {"ssh"};
  append(command, split(runtime_parameter({"plm_ssh_args", "plm_rsh_args"})));
  return command;
}

std::string OpenMpiModel::remote_shell_origin() const {
  for (const char* name : {"plm_ssh_agent", "plm_rsh_agent", "orte_rsh_agent"}) {
    if (runtime_parameter({name}).empty()) continue;
    for (const auto& [path, values] : job_.head_settings.files)
      if (value_of(values, name) == runtime_parameter({name})) return text("{} in {}", name, path);
    return name;
  }
  return "";
}

bool OpenMpiModel::shares_first_label(const std::string& name) const {
  if (first_labels_.empty())
    for (const auto& host : job_.hosts) first_labels_.insert(first_label(host.name));
  return first_labels_.count(first_label(name)) > 1;
}

SshTarget OpenMpiModel::login_target(HostId host, HostId from) const {
  // Logins below the first level of the tree lose the user, the port and the domain.
  SshTarget target =
      from == head_id ? LauncherModel::login_target(host, from) : SshTarget{job_.host(host).name, "", 0};
  // Names that collide once shortened are a finding already; as written, the hosts can still be checked.
  if ((major_ == 4 || from != head_id) && contains(target.name, ".") && !keeps_domains() &&
      !shares_first_label(target.name))
    target.name = first_label(target.name);
  return target;
}

HostIds OpenMpiModel::parents() const {
  HostIds parents = LauncherModel::parents();
  const std::string routing = runtime_parameter({"routed"});
  if (!uses_ssh() || runtime_flag({"plm_ssh_no_tree_spawn", "plm_rsh_no_tree_spawn"}) || routing == "direct")
    return parents;
  const auto radix = std::clamp<std::int64_t>(
      to_integer(runtime_parameter({"rml_base_radix", "routed_radix"})).value_or(64), 1, 1 << 20);
  // Remote hosts are numbered in the list's order, which is also the order of their ids.
  std::int64_t upper_start = 0;
  std::int64_t upper_size = 1;
  for (HostId host = 1; host < job_.host_count(); ++host) {
    if (host == upper_start + upper_size + upper_size * radix) {
      upper_start += upper_size;
      upper_size *= radix;
    }
    parents[host] = routing == "binomial"
                        ? host - static_cast<HostId>(std::bit_floor(static_cast<unsigned>(host)))
                        : static_cast<HostId>(upper_start + (host - upper_start - upper_size) % upper_size);
  }
  return parents;
}

Daemon OpenMpiModel::daemon() const {
  const Launch& launch = job_.launch;
  if (job_.launcher.home.empty()) return {};
  Daemon daemon{daemon_name(major_ == 4 ? LauncherKind::openmpi4 : LauncherKind::openmpi5), "",
                launch.prefix};
  if (daemon.prefix.empty())
    daemon.prefix =
        dir_name(launch.by_full_path && major_ == 4 ? dir_name(job_.launcher.path) : job_.launcher.home);
  daemon.prefix_applies =
      !launch.prefix.empty() || ((major_ == 5 || launch.by_full_path) && !launch.no_prefix);
  daemon.prefix_may_be_default = !daemon.prefix_applies && !launch.no_prefix;
  daemon.asks_first_nodes_shell =
      one_of(runtime_parameter({"plm_ssh_assume_same_shell", "plm_rsh_assume_same_shell"}), {"0", "false"});
  if (daemon.prefix_applies) daemon.path = daemon.prefix + "/bin/" + daemon.name;
  return daemon;
}

std::string OpenMpiModel::temporary_directory(const HostSettings& host) const {
  const std::string chosen = runtime_parameter({"orte_tmpdir_base", "prte_tmpdir_base"});
  return chosen.empty() ? LauncherModel::temporary_directory(host) : chosen;
}

TrialHabits OpenMpiModel::trial_habits() const {
  TrialHabits habits{
      .size_variable = "OMPI_COMM_WORLD_SIZE",
      .libraries = libraries_near(job_.launcher, {"libmpi.so.40", "libmpi.so.20"}),
      .mark_variables = {major_ == 4 ? "OMPI_MCA_clustercheck_trial" : "PRTE_MCA_clustercheck_trial"},
      .callback_options = {},
      .unwanted_variables = {"MPIEXEC_TIMEOUT"},
      .one_rank_per_host = {"--map-by", "ppr:1:node"},
      .variables = {{"OMPI_MCA_odls_base_sigkill_timeout", "0"}}};
  for (const auto& name : parameters_with_side_effects())
    append(habits.unwanted_variables, {"OMPI_MCA_" + name, "PRTE_MCA_" + name});
  return habits;
}

std::string OpenMpiModel::trial_obstacle() const {
  for (const auto& [path, values] : job_.head_settings.files)
    for (const auto& name : parameters_with_side_effects())
      if (values.contains(name)) return text("{} sets {}, which has a side effect", path, name);
  const bool names_scheduler = !one_of(runtime_parameter({"plm"}), {"", "rsh", "ssh", "isolated"}) &&
                               !runtime_parameter({"plm"}).starts_with("^");
  return names_scheduler && job_.scheduler == Scheduler::none ? would_submit_a_job : "";
}

Variables OpenMpiModel::program_environment() const {
  // Only what -x names is passed on.
  Variables variables = job_.launch.settings;
  for (const auto& name : job_.launch.exported)
    if (const auto& value = value_of(job_.head_settings.environment, name); !value.empty())
      variables.emplace(name, value);
  return variables;
}

}  // namespace cc
