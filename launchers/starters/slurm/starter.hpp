// A launch by srun. Slurm starts the ranks itself, whichever MPI they are linked to.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc::starters::slurm {

// Keys of Launcher::facts.
constexpr const char* default_pmi = "default-pmi";
constexpr const char* installed_pmis = "installed-pmis";
constexpr const char* has_slurm_plug_ins = "slurm-plug-ins";  // the MPI on the PATH may have such plug-ins

class Srun final : public Starter {
 public:
  explicit Srun(const Job& job);

  std::string title() const override { return "srun"; }
  Severity grade(Hazard hazard) const override;
  Settings remedy(Remedy remedy) const override;
  std::vector<Finding> objections(const Library& library) const override;

  Reading reading(Syntax /*syntax*/) const override { return {}; }
  std::string hostfile_line(const Host& host) const override { return host.name; }
  std::string default_hostfile() const override { return setting({"SLURM_HOSTFILE"}); }
  int slots(const Host& host, const Machine* machine) const override;
  Placement place(const std::vector<int>& slots) const override;

  bool uses_ssh() const override { return false; }
  Variables program_environment() const override;
  Settings set_for_ranks(const std::string& name, const std::string& value) const override;
  Settings pass_variable(const std::string& name) const override;

  TrialHabits trial_habits() const override;
  std::string trial_obstacle() const override {
    return job_.scheduler == habits.own_scheduler ? "" : would_submit_a_job;
  }
  Settings ways_around() const override;

 private:
  std::optional<int> task_count(const Program& program) const;
  Placement share_out_tasks(const std::vector<int>& tasks_by_host) const;

  std::unique_ptr<Starter> of_library_;  // the starter of the MPI on the PATH
};

}  // namespace cc::starters::slurm
