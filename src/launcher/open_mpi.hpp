// Open MPI 4 and 5. open_mpi.cpp models the launch, open_mpi_network.cpp the traffic.
#pragma once

#include <set>

#include "launcher/models.hpp"

namespace cc {

class OpenMpiModel final : public LauncherModel {
 public:
  OpenMpiModel(const Job& job, int major) : LauncherModel(job), major_(major) {}

  std::string title() const override;
  Severity grade(Hazard hazard) const override;
  Settings remedy(Remedy remedy) const override;

  Reading reading(Syntax syntax) const override;
  std::string objection_to(const std::string& name) const override;
  bool is_local(const Host& host, const Machine& head, const Strings& aliases) const override;
  bool resolves_aliases() const override { return major_ == 4; }
  std::string hostfile_line(const Host& host) const override;
  std::string hostfile_option() const override { return "--hostfile"; }
  std::string default_hostfile() const override {
    return runtime_parameter({"orte_default_hostfile", "prte_default_hostfile"});
  }
  int slots(const Host& host, const Machine* machine) const override;

  bool uses_ssh() const override;
  Strings remote_shell() const override;
  std::string remote_shell_origin() const override;
  SshTarget login_target(HostId host, HostId from) const override;
  HostIds parents() const override;
  Settings callback_remedy(const Interface& good) const override;
  Daemon daemon() const override;
  Variables program_environment() const override;
  Settings pass_variable(const std::string& name) const override { return {{name, {"-x", name}}}; }
  TrialHabits trial_habits() const override;
  std::string trial_obstacle() const override;
  bool falls_back_to_home() const override { return true; }

  std::string temporary_directory(const HostSettings& host) const override;

  DataPlane data_plane(bool rdma_everywhere) const override;
  NetworkUse network_use(const Machine& machine, const HostSettings& settings,
                         const DataPlane& plane) const override;
  Settings network_remedy(const NetworkChoice& choice, const DataPlane& plane,
                          const std::vector<NetworkUse>& uses) const override;

 private:
  bool wraps_by_slots() const override { return false; }
  // The value of an MPI parameter on a host.
  std::string parameter(const std::string& name, const HostSettings& host) const;
  // The value of a parameter of the runtime (ORTE or PRRTE), under any of its names.
  std::string runtime_parameter(std::initializer_list<const char*> names) const;
  bool runtime_flag(std::initializer_list<const char*> names) const;
  static Setting mca(const std::string& name, const std::string& value) {
    return {name, {"--mca", name, value}};
  }
  Setting runtime_mca(const std::string& name4, const std::string& name5, const std::string& value) const;
  bool keeps_domains() const {
    return runtime_flag({"orte_keep_fqdn_hostnames", "prte_keep_fqdn_hostnames"});
  }
  bool oversubscribes() const;
  bool shares_first_label(const std::string& name) const;

  int major_;
  mutable std::multiset<std::string> first_labels_;
};

}  // namespace cc
