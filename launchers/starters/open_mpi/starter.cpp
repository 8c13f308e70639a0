#include "starters/open_mpi/starter.hpp"

namespace cc::starters::open_mpi {
namespace {

// Modifiers such as PE=2 stay. A mapping that counts or lists the ranks cannot be replaced.
Settings mapping_by_host(const Launch& launch) {
  const bool is_replaceable = launch.mapping.empty() || any_in(launch.spans, [](const OptionSpan& span) {
                                return span.key == "map-by";
                              });
  if (!is_replaceable || launch.ranks_per_host || launch.programs.size() != 1 ||
      !launch.unread_options.empty() || before(launch.mapping, ":") == "node")
    return {};
  const std::string modifiers = replace_all(after(launch.mapping, ":"), "pe=", "PE=");
  return {{"map-by", {"--map-by", modifiers.empty() ? "node" : "node:" + modifiers}}};
}

}  // namespace

OpenMpi::OpenMpi(const Job& job, int major)
    : Starter(job, {.hostfile_option = "--hostfile",
                    .family = Family::open_mpi,
                    .resolves_aliases = major == 4,
                    .falls_back_to_home = true,
                    .wraps_by_slots = false,
                    .forwards_user_parameters = major == 5,
                    .daemons_need_shell_client = true}),
      major_(major),
      parameters_(job, *this) {}

std::string OpenMpi::title() const {
  return "Open MPI " +
         (job_.launcher.version.empty() ? std::to_string(major_) : job_.launcher.version.plain());
}

// Up to PRRTE 3.0.6, which came with Open MPI 5.0.5, OMPI_MCA_ variables and ~/.openmpi steer the runtime
// too.
bool OpenMpi::runtime_reads_mpi_settings() const {
  const std::string& runtime = value_of(job_.launcher.facts, runtime_version);
  const std::string& version = job_.launcher.version;
  return runtime.empty() ? !version.empty() && is_older(version, "5.0.6") : is_older(runtime, "3.0.7");
}

Parameter OpenMpi::find_runtime_parameter(std::initializer_list<const char*> names) const {
  const HostSettings& head = job_.head_settings;
  for (const std::string name : names) {
    std::vector<Parameter> sources{{value_of(job_.launch.settings, name), name + " in the launch line"}};
    if (major_ == 5) {
      sources.push_back({value_of(head.environment, "PRTE_MCA_" + name), "the variable PRTE_MCA_" + name});
      for (const auto& [path, file] : head.files)
        if (contains(base_name(dir_name(path)) + base_name(path), "prte"))
          sources.push_back({value_of(file, name), text("{} in {}", name, path)});
    }
    // PRRTE never took the oob parameters, which choose the daemons' network, from Open MPI's settings.
    if (major_ == 4 || (runtime_reads_mpi_settings() && !name.starts_with("oob")))
      sources.push_back(parameters_.find(name, head));
    for (const Parameter& source : sources)
      if (!source.value.empty()) return source;
  }
  return {};
}

bool OpenMpi::runtime_flag(std::initializer_list<const char*> names) const {
  return !one_of(lower(runtime_parameter(names)), {"", "0", "false", "no"});
}

Setting OpenMpi::runtime_mca(const std::string& name4, const std::string& name5,
                             const std::string& value) const {
  return major_ == 4 ? mca(name4, value) : Setting{name5, {"--prtemca", name5, value}};
}

bool OpenMpi::oversubscribes() const {
  const std::string policy =
      lower(runtime_parameter({"rmaps_default_mapping_policy", "rmaps_base_mapping_policy"}));
  return job_.launch.oversubscribe || contains(policy, ":oversub") ||
         (major_ == 4 && runtime_flag({"rmaps_base_oversubscribe"}));
}

// Version 5 binds ranks to cores by default. Version 4 refuses to share cores only when told to bind to them.
bool OpenMpi::refuses_to_share_cores() const {
  if (job_.launch.unbound) return false;
  if (major_ == 4) return one_of(job_.launch.binding, {"core", "hwthread"});
  return !oversubscribes() && runtime_parameter({"hwloc_default_binding_policy"}) != "none";
}

Severity OpenMpi::grade(Hazard hazard) const {
  const auto error_if = [](bool fatal, Severity otherwise) { return fatal ? Severity::error : otherwise; };
  const Variables& head = job_.head_settings.environment;
  const bool allows_root = job_.launch.allows_root || (head.contains("OMPI_ALLOW_RUN_AS_ROOT") &&
                                                       head.contains("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"));
  switch (hazard) {
    case Hazard::listed_twice:
    case Hazard::same_hostname:
    case Hazard::ranks_over_max_slots: return error_if(major_ == 5, Severity::warning);
    case Hazard::same_first_label: return error_if(!keeps_domains(), Severity::note);
    case Hazard::ranks_over_slots: return error_if(!oversubscribes(), Severity::note);
    case Hazard::ranks_over_cores:
      return error_if(refuses_to_share_cores(), oversubscribes() ? Severity::note : Severity::warning);
    case Hazard::other_shell_family: return error_if(uses_ssh() && daemon().prefix_applies, Severity::note);
    case Hazard::running_as_root: return error_if(!allows_root, Severity::note);
    case Hazard::unusable_name:
    case Hazard::tmp_unusable:
    case Hazard::no_interpreter_line: return Severity::error;
    case Hazard::localhost_listed: break;
  }
  return Severity::note;
}

Settings OpenMpi::remedy(Remedy remedy) const {
  const Setting oversubscribe{"oversubscribe", {"--oversubscribe"}};
  const Setting unbind{"bind-to", {"--bind-to", "none"}};
  switch (remedy) {
    case Remedy::keep_domains:
      return {runtime_mca("orte_keep_fqdn_hostnames", "prte_keep_fqdn_hostnames", "1")};
    case Remedy::odd_names: return {mca("regx", "naive")};
    case Remedy::flat_launch: return {runtime_mca("plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn", "1")};
    case Remedy::oversubscribe:
      // Unless binding is turned off too, version 5 puts all the ranks on the first host.
      return major_ == 5 ? Settings{oversubscribe, unbind} : Settings{oversubscribe};
    case Remedy::unbind: return {unbind};
    case Remedy::bind_to_cores: return {};
    case Remedy::map_by_host: return mapping_by_host(job_.launch);
    case Remedy::probe_shell:
      return {runtime_mca("plm_rsh_assume_same_shell", "plm_ssh_assume_same_shell", "0")};
    case Remedy::use_prefix: return {{"prefix", {"--prefix", daemon().prefix}}};
    case Remedy::name_daemon: {
      const std::string path =
          job_.launcher.home.empty() ? daemon().stray_path : daemon_path(job_.launcher, major_);
      if (path.empty() || !runtime_parameter({"orte_launch_agent", "prte_launch_agent"}).empty()) return {};
      return {runtime_mca("orte_launch_agent", "prte_launch_agent", path)};
    }
    case Remedy::allow_root: return {{"allow-root", {"--allow-run-as-root"}}};
    case Remedy::windows_over_tcp: return major_ == 4 ? Settings{mca("osc", "sm,pt2pt")} : Settings{};
    case Remedy::use_loopback:
      // Only one of the two may be set.
      if (parameters_.find("btl_tcp_if_include", job_.head_settings).value.empty())
        return {mca("btl_tcp_if_exclude", "sppp")};
      return {mca("btl_tcp_if_include", "lo")};
    case Remedy::pass_library_path:
      if (!uses_ssh()) return {};
      return {runtime_mca("plm_rsh_pass_libpath", "plm_ssh_pass_libpath",
                          value_of(job_.head_settings.environment, "LD_LIBRARY_PATH"))};
  }
  return {};
}

std::vector<Finding> OpenMpi::objections(const Library& library) const {
  // From version 5 on, library and launcher talk through PMIx alone.
  const bool is_alike = is_older(library.version, "5") == (major_ == 4);
  if (!library.is_programs || library.family != Family::open_mpi || is_alike) return {};
  // Only a warning: the mix works if the library's PMIx and the launcher's PMIx understand each other.
  Finding finding{"mpi.wrong-family",
                  Severity::warning,
                  {head_id},
                  text("the program is linked to Open MPI {}, and started by {}", library.version, title())};
  finding.evidence("its processes may each run alone, as rank 0 of 1, or hang");
  finding.fix = "start it with the mpirun of its own installation, or rebuild it with this launcher's mpicc";
  finding.spared.all = true;
  finding.trial.bearing = Bearing::tested_by_line;
  return {finding};
}

Reading OpenMpi::reading(Syntax syntax) const {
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

std::string OpenMpi::objection_to(const std::string& name) const {
  if (major_ == 5 || runtime_parameter({"regx"}) == "naive") return "";
  if (is_ipv6(name)) return "Open MPI 4's daemons crash on a colon in a node name";
  return contains(keeps_domains() ? name : first_label(name), "_")
             ? "Open MPI 4's daemons crash on an underscore in a node name"
             : "";
}

bool OpenMpi::is_local(const Host& host, const Machine& head, const Strings& aliases) const {
  const std::string& name = host.name;
  if (Starter::is_local(host, head, aliases)) return true;
  if (!keeps_domains() && first_label(name) == first_label(head.hostname) &&
      (!contains(head.hostname, ".") || has(aliases, name)))
    return true;
  return major_ == 4 && (lower(name) == "localhost" || has(aliases, name));
}

std::string OpenMpi::hostfile_line(const Host& host) const {
  const bool dotted_user = contains(host.user, ".");
  std::string line = SshTarget{host.name, dotted_user ? "" : host.user, 0}.destination();
  if (host.slots) line += text(" slots={}", *host.slots);
  if (host.max_slots) line += text(" max_slots={}", std::max(*host.max_slots, host.slots.value_or(0)));
  if (dotted_user) line += " username=" + host.user;
  if (host.port != 0) line += text(" port={}", host.port);
  return line;
}

std::string OpenMpi::default_hostfile() const {
  const std::string named = runtime_parameter({"orte_default_hostfile", "prte_default_hostfile"});
  if (named == "none") return "";
  return named.empty() && !job_.is_in_allocation() ? value_of(job_.launcher.facts, system_hostfile) : named;
}

int OpenMpi::slots(const Host& host, const Machine* machine) const {
  if (host.slots || machine == nullptr) return host.slots.value_or(1);
  return job_.launch.hardware_threads ? machine->threads : machine->cores;
}

}  // namespace cc::starters::open_mpi
