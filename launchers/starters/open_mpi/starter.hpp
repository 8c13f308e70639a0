// Open MPI 4, and as version 5 all that start their ranks through PRRTE, so 6 too. starter.cpp has the
// settings and host lists, and daemons.cpp the launch itself.
#pragma once

#include "open_mpi_parameters.hpp"

namespace cc::starters::open_mpi {

// Keys of Launcher::facts.
constexpr const char* runtime_version = "prrte-version";
constexpr const char* built_without_ipv6 = "without-ipv6";
constexpr const char* system_hostfile = "default-hostfile";  // if it lists any host
constexpr const char* stray_daemon = "stray-daemon";
constexpr const char* reads_this_allocation = "reads-allocation";

Grammar grammar(int major);
// On the head. Only for a launcher that has a home.
inline std::string daemon_path(const Launcher& launcher, int major) {
  return launcher.daemon.empty() ? launcher.home + (major == 4 ? "/orted" : "/prted")
                                 : launcher.daemon.plain();
}

class OpenMpi final : public Starter {
 public:
  OpenMpi(const Job& job, int major);

  std::string title() const override;
  Severity grade(Hazard hazard) const override;
  Settings remedy(Remedy remedy) const override;
  std::vector<Finding> objections(const Library& library) const override;

  Reading reading(Syntax syntax) const override;
  std::string objection_to(const std::string& name) const override;
  bool is_local(const Host& host, const Machine& head, const Strings& aliases) const override;
  std::string hostfile_line(const Host& host) const override;
  std::string default_hostfile() const override;
  bool reads_allocation() const override {
    return value_of(job_.launcher.facts, reads_this_allocation) != "no";
  }
  int slots(const Host& host, const Machine* machine) const override;

  bool uses_ssh() const override;
  bool asks_scheduler() const override { return !uses_ssh() && runtime_parameter({"plm"}) != "isolated"; }
  std::string reason_for_ssh() const override;
  RemoteShell remote_shell() const override;
  SshTarget login_target(HostId host, HostId from) const override;
  HostIds parents() const override;
  Callback callback(HostId parent) const override;
  bool has_ipv6() const override { return !job_.launcher.facts.contains(built_without_ipv6); }
  bool listens_on(const Machine& machine, const Interface& interface) const override;
  Settings callback_remedy(const Interface& good) const override;
  Settings port_remedy(PortRange ports) const override;
  Daemon daemon() const override;
  std::string temporary_directory(const HostSettings& host) const override;

  Variables program_environment() const override;
  Setting set_variable(const std::string& name, const std::string& value) const override;
  Settings pass_variable(const std::string& name) const override { return {{name, {"-x", name}}}; }

  TrialHabits trial_habits() const override;
  std::string trial_obstacle() const override;
  Settings ways_around() const override;

 private:
  // A parameter of the runtime (ORTE or PRRTE), under any of its names.
  Parameter find_runtime_parameter(std::initializer_list<const char*> names) const;
  std::string runtime_parameter(std::initializer_list<const char*> names) const {
    return find_runtime_parameter(names).value;
  }
  bool runtime_flag(std::initializer_list<const char*> names) const;
  bool runtime_reads_mpi_settings() const;
  static Setting mca(const std::string& name, const std::string& value) {
    return {name, {"--mca", name, value}};
  }
  Setting runtime_mca(const std::string& name4, const std::string& name5, const std::string& value) const;
  bool keeps_domains() const {
    return runtime_flag({"orte_keep_fqdn_hostnames", "prte_keep_fqdn_hostnames"});
  }
  bool has_new_port_names() const;
  bool oversubscribes() const;
  bool refuses_to_share_cores() const;
  bool shares_first_label(const std::string& name) const;

  int major_;
  OpenMpiParameters parameters_;
  mutable std::multiset<std::string> first_labels_;
};

}  // namespace cc::starters::open_mpi
