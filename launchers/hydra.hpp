// What MPICH's launcher and Intel's, which descends from it, have in common.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// The options of both launchers. One that stands for a variable is recorded under a single name for both:
// -iface sets HYDRA_IFACE, even where the user would write I_MPI_HYDRA_IFACE.
std::vector<LaunchOption> hydra_options();
SettingSources hydra_settings(std::string_view further_variables);

class Hydra : public Starter {
 public:
  Hydra(const Job& job, Habits own_habits, std::string daemon)
      : Starter(job, std::move(own_habits)), daemon_(std::move(daemon)) {}

  Severity grade(Hazard hazard) const override;
  Settings remedy(Remedy remedy) const override;
  Reading reading(Syntax syntax) const override;
  bool is_local(const Host& host, const Machine& head, const Strings& aliases) const override;
  std::string hostfile_line(const Host& host) const override;

  bool uses_ssh() const override;
  bool asks_scheduler() const override {
    return !uses_ssh() && !one_of(chosen_launcher(), {"fork", "manual", "persist"});
  }
  std::string reason_for_ssh() const override;
  RemoteShell remote_shell() const override;
  bool has_ipv6() const override { return false; }
  bool listens_on(const Machine& machine, const Interface& interface) const override;
  Settings callback_remedy(const Interface& good) const override;
  Daemon daemon() const override;

  Setting set_variable(const std::string& name, const std::string& value) const override;
  TrialHabits trial_habits() const override;
  std::string trial_obstacle() const override;
  Settings ways_around() const override;

 protected:
  std::string chosen_interface() const { return setting({"HYDRA_IFACE", "I_MPI_HYDRA_IFACE"}); }

 private:
  std::string chosen_launcher() const {
    return setting({"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"});
  }

  std::string daemon_;
};

}  // namespace cc
