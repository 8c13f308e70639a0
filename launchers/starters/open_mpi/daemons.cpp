// How Open MPI starts its daemons, and what they and the ranks get.
#include <bit>

#include "installation.hpp"
#include "starters/open_mpi/prrte.hpp"
#include "starters/open_mpi/starter.hpp"

namespace cc::starters::open_mpi {

// The component for ssh is also the one that runs qrsh.
std::string OpenMpi::reason_for_ssh() const {
  if (Starter::uses_ssh()) return "";
  const Parameter component = find_runtime_parameter({"plm"});
  if (scheduler_of(job_).task_shell == nullptr)
    return one_of(component.value, {"rsh", "ssh"}) ? component.origin : "";
  const auto against_qrsh = {"plm_ssh_disable_qrsh", "plm_rsh_disable_qrsh"};
  return runtime_flag(against_qrsh) ? find_runtime_parameter(against_qrsh).origin : remote_shell().origin;
}

bool OpenMpi::uses_ssh() const { return Starter::uses_ssh() || !reason_for_ssh().empty(); }

RemoteShell OpenMpi::remote_shell() const {
  const Parameter agent = find_runtime_parameter({"plm_ssh_agent", "plm_rsh_agent", "orte_rsh_agent"});
  RemoteShell shell;
  if (Strings words = split(before(agent.value, ":")); !words.empty()) shell = {words, agent.origin};
  shell.extra_arguments = split(runtime_parameter({"plm_ssh_args", "plm_rsh_args"}));
  append(shell.command, shell.extra_arguments);
  return shell;
}

bool OpenMpi::shares_first_label(const std::string& name) const {
  if (first_labels_.empty())
    for (const auto& host : job_.hosts) first_labels_.insert(first_label(host.name));
  return first_labels_.count(first_label(name)) > 1;
}

SshTarget OpenMpi::login_target(HostId host, HostId from) const {
  // Logins below the first level of the tree lose the user, the port and the domain.
  SshTarget target =
      from == head_id ? Starter::login_target(host, from) : SshTarget{job_.host(host).login_name(), "", 0};
  // Names that collide once shortened are a finding already; as written, the hosts can still be checked.
  if ((major_ == 4 || from != head_id) && contains(target.name, ".") && !keeps_domains() &&
      !shares_first_label(target.name))
    target.name = first_label(target.name);
  return target;
}

HostIds OpenMpi::parents() const {
  HostIds parents = Starter::parents();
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

// The PRRTE of Open MPI 6 has new names for the ports, and passes over the old ones in silence.
bool OpenMpi::has_new_port_names() const {
  const std::string& runtime = value_of(job_.launcher.facts, runtime_version);
  return !runtime.empty() && !is_older(runtime, "4");
}

Callback OpenMpi::callback(HostId parent) const {
  const std::string ports =
      has_new_port_names() ? runtime_parameter({"prte_dynamic_ipv4_ports", "prte_static_ipv4_ports"})
                           : runtime_parameter({"oob_tcp_dynamic_ipv4_ports", "oob_tcp_static_ipv4_ports"});
  return {.ports = parse_port_range(ports), .takes_all_ports = parent == head_id};
}

Settings OpenMpi::port_remedy(PortRange ports) const {
  const std::string name = has_new_port_names() ? "prte_dynamic_ipv4_ports" : "oob_tcp_dynamic_ipv4_ports";
  return {runtime_mca(name, name, text("{}-{}", ports.first, ports.last))};
}

bool OpenMpi::listens_on(const Machine& machine, const Interface& interface) const {
  const std::string include = runtime_parameter({"prte_if_include", "oob_tcp_if_include"});
  const std::string exclude = runtime_parameter({"prte_if_exclude", "oob_tcp_if_exclude"});
  return include.empty()
             ? !lists_device(exclude.empty() ? "vir" : exclude, machine, interface, NameMatch::prefix)
             : lists_device(include, machine, interface, NameMatch::exact);
}

Settings OpenMpi::callback_remedy(const Interface& good) const {
  return {runtime_mca("oob_tcp_if_include", "prte_if_include",
                      good.family() == IpFamily::v4 ? good.subnet().to_text() : good.name)};
}

Daemon OpenMpi::daemon() const {
  const Launch& launch = job_.launch;
  const std::string agent = runtime_parameter({"orte_launch_agent", "prte_launch_agent"});
  const bool agent_is_a_path = agent.starts_with("/") && !contains(agent, " ");
  const std::string on_head = daemon_path(job_.launcher, major_);
  if (job_.launcher.home.empty())
    return {.is_unknown = !job_.launcher.path.empty(),
            .stray_path = agent.empty() ? value_of(job_.launcher.facts, stray_daemon) : ""};
  // Any other agent is a command of the site's, which may do anything.
  if (!agent.empty() && !agent_is_a_path && agent != base_name(on_head)) return {};
  Daemon daemon{.name = base_name(on_head), .prefix = launch.prefix};
  if (daemon.prefix.empty())
    daemon.prefix =
        dir_name(dir_name(launch.by_full_path && major_ == 4 ? job_.launcher.path.plain() : on_head));
  // Only the PRRTE that comes with Open MPI is sure to be built to apply its prefix unasked.
  const bool has_own_prrte = major_ == 5 && job_.launcher.runtime_parameters.empty();
  if (major_ == 5) daemon.teller = base_name(beside_daemon(on_head, "prte_info"));
  daemon.prefix_applies =
      !launch.prefix.empty() || ((has_own_prrte || launch.by_full_path) && !launch.no_prefix);
  daemon.prefix_may_be_default = !daemon.prefix_applies && !launch.no_prefix && !agent_is_a_path;
  daemon.asks_first_nodes_shell =
      one_of(runtime_parameter({"plm_ssh_assume_same_shell", "plm_rsh_assume_same_shell"}), {"0", "false"});
  if (daemon.prefix_applies) daemon.path = daemon.prefix + "/bin/" + daemon.name;
  if (agent_is_a_path) daemon.path = agent;
  if (uses_ssh()) {
    daemon.library_path = runtime_parameter({"plm_ssh_pass_libpath", "plm_rsh_pass_libpath"});
    return daemon;
  }
  daemon.variables = job_.head_settings.environment;
  if (contains(runtime_parameter({"plm_slurm_args"}), "--export")) return daemon;
  const Strings withheld = split(value_of(job_.launcher.facts, withheld_from_steps));
  for (const auto& name : withheld) daemon.variables[name] = "";
  // A step is given the daemon's bare name. A prefix only goes into the step's PATH, and is lost with it.
  if (has(withheld, "PATH") && !agent_is_a_path) {
    daemon.path.clear();
    daemon.prefix_may_be_default = false;
  }
  return daemon;
}

std::string OpenMpi::temporary_directory(const HostSettings& host) const {
  const std::string chosen = runtime_parameter({"orte_tmpdir_base", "prte_tmpdir_base"});
  return chosen.empty() ? Starter::temporary_directory(host) : chosen;
}

Variables OpenMpi::program_environment() const {
  // A scheduler hands the daemons mpirun's whole environment. Over ssh, only what -x names is passed on.
  if (!uses_ssh()) return Starter::program_environment();
  Variables variables = job_.launch.settings;
  for (const auto& name : job_.launch.exported)
    if (const auto& value = value_of(job_.head_settings.environment, name); !value.empty())
      variables.emplace(name, value);
  return variables;
}

Setting OpenMpi::set_variable(const std::string& name, const std::string& value) const {
  if (name.starts_with("OMPI_MCA_")) return mca(after(name, "OMPI_MCA_"), value);
  return {name, {"-x", name + "=" + value}, {{name, value}}};
}

TrialHabits OpenMpi::trial_habits() const {
  Strings shell_argument_names =
      split("OMPI_MCA_plm_rsh_args OMPI_MCA_plm_ssh_args PRTE_MCA_plm_rsh_args plm_rsh_args plm_ssh_args");
  if (major_ == 5) shell_argument_names.insert(shell_argument_names.begin(), "PRTE_MCA_plm_ssh_args");
  const bool has_own_agent = !runtime_parameter({"orte_launch_agent", "prte_launch_agent"}).empty();
  return {.size_variable = "OMPI_COMM_WORLD_SIZE",
          .libraries = libraries_near(job_.launcher, library_names_of(Family::open_mpi)),
          .mark_variables = {major_ == 4 ? "OMPI_MCA_clustercheck_trial" : "PRTE_MCA_clustercheck_trial"},
          .one_rank_per_host = {"--map-by", "ppr:1:node"},
          .variables = {{"OMPI_MCA_odls_base_sigkill_timeout", "0"}},
          .shell_argument_names = shell_argument_names,
          .cuts_shell_arguments_at_equals = major_ == 5,
          .login_variables = {"OMPI_MCA_", "PRTE_MCA_", "PMIX_MCA_"},
          .reads_parameter_files = true,
          .agent_variable = has_own_agent ? ""
                            : major_ == 4 ? "OMPI_MCA_orte_launch_agent"
                                          : "PRTE_MCA_prte_launch_agent"};
}

Settings OpenMpi::ways_around() const {
  Settings ways{remedy(Remedy::unbind).front(),
                {"HWLOC_COMPONENTS", {}, {{"HWLOC_COMPONENTS", "-gl"}}},
                {"PMIX_MCA_gds", {}, {{"PMIX_MCA_gds", "hash"}}},
                mca("coll", "basic,libnbc,self")};
  // A scheduler is given the daemon's bare name.
  if (!uses_ssh()) append(ways, remedy(Remedy::name_daemon));
  return ways;
}

std::string OpenMpi::trial_obstacle() const {
  const bool names_scheduler = !one_of(runtime_parameter({"plm"}), {"", "rsh", "ssh", "isolated"}) &&
                               !runtime_parameter({"plm"}).starts_with("^");
  return names_scheduler && !job_.is_in_allocation() ? would_submit_a_job : "";
}

}  // namespace cc::starters::open_mpi
