// A launch by srun. Slurm starts the ranks itself; the MPI on the PATH is taken to carry the data.
#include "launcher/models.hpp"

namespace cc {
namespace {

class SlurmModel final : public LauncherModel {
 public:
  explicit SlurmModel(const Job& job)
      : LauncherModel(job),
        library_(make_model(
            job, job.launcher.library == LauncherKind::slurm ? LauncherKind::none : job.launcher.library)) {}

  std::string title() const override { return "srun"; }

  Severity grade(Hazard hazard) const override {
    switch (hazard) {
      case Hazard::ranks_over_slots: return job_.launch.oversubscribe ? Severity::note : Severity::error;
      case Hazard::no_interpreter_line: return Severity::error;
      case Hazard::tmp_unusable:
      case Hazard::shm_too_small:
      case Hazard::own_name_is_loopback: return library_->grade(hazard);
      case Hazard::listed_twice:
      case Hazard::same_hostname: return Severity::warning;
      default: return Severity::note;
    }
  }

  Settings remedy(Remedy remedy) const override {
    return remedy == Remedy::oversubscribe ? Settings{{"oversubscribe", {"--overcommit"}}} : Settings{};
  }

  Reading reading(Syntax /*syntax*/) const override { return {}; }
  std::string hostfile_line(const Host& host) const override { return host.name; }
  std::string hostfile_option() const override { return "--nodefile"; }

  // srun may use every CPU of the job, whatever the job's own task count.
  int slots(const Host& host, const Machine* machine) const override {
    if (job_.launch.programs.empty() || !job_.launch.programs.front().ranks) return host.slots.value_or(1);
    const Strings cpus = split(value_of(job_.head_settings.environment, "SLURM_JOB_CPUS_PER_NODE"), ",");
    int most = cpus.empty() && machine != nullptr ? machine->threads : 1;
    for (const auto& count : cpus)
      most = std::max(most, static_cast<int>(
                                std::min<std::int64_t>(to_integer(before(count, "(")).value_or(1), 1 << 14)));
    return std::max(most, host.slots.value_or(1));
  }

  // srun brings no library, so a program that shows none is taken to use none.
  TrialHabits trial_habits() const override {
    return {.size_variable = "SLURM_STEP_NUM_TASKS",
            .libraries = job_.has_launch_line() ? Strings{} : library_->trial_habits().libraries,
            .mark_variables = {},
            .callback_options = {},
            .unwanted_variables =
                split("SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE SRUN_INPUT SRUN_OUTPUT SRUN_ERROR "
                      "SLURM_PROLOG SLURM_EPILOG SLURM_TASK_PROLOG SLURM_TASK_EPILOG SLURM_BCAST "
                      "SLURM_SEND_LIBS SLURM_PROFILE"),
            .one_rank_per_host = {"--ntasks-per-node=1", text("--nodes={}", job_.listed.size())}};
  }

  std::string trial_obstacle() const override {
    return job_.scheduler == Scheduler::slurm ? "" : would_submit_a_job;
  }

  bool contacts_idle_hosts() const override { return false; }
  bool uses_ssh() const override { return false; }
  bool calls_back() const override { return false; }
  DataPlane data_plane(bool rdma_everywhere) const override { return library_->data_plane(rdma_everywhere); }

  NetworkUse network_use(const Machine& machine, const HostSettings& settings,
                         const DataPlane& plane) const override {
    return library_->network_use(machine, settings, plane);
  }

  // srun has no options for the MPI library, but passes its environment on.
  Settings network_remedy(const NetworkChoice& choice, const DataPlane& plane,
                          const std::vector<NetworkUse>& uses) const override {
    Settings settings = library_->network_remedy(choice, plane, uses);
    for (auto& setting : settings) {
      if (!setting.arguments.empty() && setting.arguments[0] == "--mca")
        setting.variables["OMPI_MCA_" + setting.key] = setting.arguments[2];
      setting.arguments.clear();
    }
    std::erase_if(settings, [](const Setting& setting) { return setting.variables.empty(); });
    return settings;
  }

 private:
  std::unique_ptr<LauncherModel> library_;
};

}  // namespace

std::unique_ptr<LauncherModel> make_slurm_model(const Job& job) { return std::make_unique<SlurmModel>(job); }

}  // namespace cc
