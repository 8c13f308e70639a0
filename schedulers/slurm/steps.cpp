// Job steps, which srun starts.
#include "lib/net/machine.hpp"
#include "lib/process/invocation.hpp"
#include "schedulers/slurm/slurm.hpp"

namespace cc::schedulers::slurm {
namespace {

// srun reads most of Slurm's variables as options, and each release adds some. So our own step keeps only
// those that lead to the job, and those that carry the user's limits.
bool may_stand_for_option(const std::string& variable) {
  static const Strings kept = split(
      "JOBID CONF CONF_SERVER JWT CLUSTERS CLUSTER_NAME WORKING_CLUSTER HET_SIZE NODELIST NODE_ALIASES UMASK "
      "PRIO_PROCESS SUBMIT_DIR SUBMIT_HOST STEPMGR");
  if (!variable.starts_with("SLURM_")) return starts_with_any(variable, {"SRUN_", "_SLURM_SPANK_OPTION_"});
  const std::string name = before(after(variable, "SLURM_"), "_HET_GROUP_");
  return !has(kept, name) && !starts_with_any(name, {"JOB_", "ARRAY_", "RLIMIT_", "SPANK_"});
}

class SrunSteps final : public Steps {
 public:
  SrunSteps() {
    command = "srun";
    variables = {.job = "SLURM_JOB_ID",
                 .step = "SLURM_STEP_ID",
                 .node = "SLURMD_NODENAME",
                 .task = "SLURM_PROCID",
                 .task_count = "SLURM_STEP_NUM_TASKS"};
    to_overlap = {{"SLURM_OVERLAP", "1"}};
    overlap_option = "--overlap";
    end_on_failure_option = "srun --kill-on-bad-exit";
    one_cpu_option = "--cpus-per-task=1";
    // This is how srun --propagate tells the nodes a limit. The U makes them take it, whatever slurm.conf
    // says.
    to_forbid_cores = {{"SLURM_RLIMIT_CORE", "U0"}};
    restart_command = "systemctl restart slurmd";
    export_advice = "unset SLURM_EXPORT_ENV SRUN_EXPORT_ENV";
    export_cause = "sbatch --export=NONE";
  }

  std::string obstacle() const override {
    const bool is_in_prolog =
        one_of(after(environment("SLURM_SCRIPT_CONTEXT"), "_"), {"slurmctld", "slurmd"});
    return is_in_prolog ? "a prolog cannot start a step in its job" : "";
  }

  Command start(const Strings& nodes, int part, const Strings& task) const override {
    const std::string count = std::to_string(nodes.size());
    Command srun{.argv = {"srun"}, .detached = true, .stop_signal = SIGTERM};
    if (part > 0) srun.argv.push_back(text("--het-group={}", part));
    append(srun.argv, {own_step_name, overlap_option, one_cpu_option, "--nodes=" + count, "--ntasks=" + count,
                       "--nodelist=" + fold_hosts(nodes, Folding::trailing_only)});
    append(srun.argv, split("--ntasks-per-node=1 --label --input=all --kill-on-bad-exit=0 --wait=0 "
                            "--mpi=none --cpu-bind=none --chdir=/ --export=ALL --gres=none"));
    append(srun.argv, task);
    for (const auto& [name, value] : whole_environment())
      if (may_stand_for_option(name)) srun.variables[name] = "";
    return srun;
  }

  Line kind_of(std::string_view line) const override {
    if (contains(line, "error: ") &&
        contains_any(lower(line), {"taskprolog", "task_prolog", "task prolog", "spank"}))
      return Line::failed_setup;
    if (!line.starts_with("srun: ")) return Line::other;
    if (!line.starts_with("srun: error") && !line.starts_with("srun: fatal")) return Line::notice;
    if (contains_any(line, {"Invalid job id", "has expired", "already completing or completed"}))
      return Line::job_is_gone;
    return contains(line, "Task launch") ? Line::failed_launch : Line::error;
  }

  // The steps of a batch script and of salloc's shell have names instead of numbers, and hold nothing.
  std::vector<StepState> list(Millis limit) const override {
    const Output told =
        run({{"scontrol", "--all", "--oneliner", "show", "step", environment(variables.job)}}, limit);
    const std::string host = first_label(describe_this_machine().hostname);
    std::vector<StepState> states;
    for (const StepEntry& step : parse_steps(told.out)) {
      const bool is_waiting = step.state == "PENDING";
      if (step.name == after(own_step_name, "=") || (!is_waiting && !to_integer(step.step))) continue;
      states.push_back({.id = step.job + "." + step.step,
                        .name = step.name,
                        .nodes = is_waiting ? Strings{} : expand_hosts(step.nodes),
                        .is_waiting = is_waiting,
                        .is_around_us = step.step == environment(variables.step),
                        .starter = first_label(step.srun_host) == host ? step.srun_process : 0});
    }
    return states;
  }

  // Only since 22.05 does a step with --overlap count for nothing.
  bool holds_cpus() const override {
    const Strings words = split(run({{"srun", "--version"}}, 5s).out);
    return words.size() < 2 || is_older(words.back(), "22.05");
  }

  std::string memory_limit(const Strings& line) const override {
    const bool is_own_line =
        any_in(line, [&](const std::string& word) { return base_name(word) == command; });
    const std::string words = is_own_line ? replace_all(join(line, " "), "=", " ") : "";
    for (const bool is_of_line : {true, false}) {
      for (const auto& [option, variable, unit] : {std::tuple{"--mem", "SLURM_MEM_PER_NODE", "on each node"},
                                                   {"--mem-per-cpu", "SLURM_MEM_PER_CPU", "for each CPU"}}) {
        const std::string size =
            is_of_line ? before(after(words, text(" {} ", option)), " ") : environment(variable);
        if (!size.empty() && is_digit(size.front()) && size != "0")
          return text("{}{} {} ({})", shorten(size, 20), to_integer(size) ? " MiB" : "", unit, option);
      }
    }
    return "";
  }

  Strings withheld_search_paths() const override {
    const Strings exported = split(environment(first_set({"SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV"})), ",");
    if (exported.empty()) return {};
    return without(Strings{"PATH", "LD_LIBRARY_PATH"}, [&](const std::string& name) {
      const auto passes_it = [&](const std::string& entry) {
        return lower(entry) == "all" || before(entry, "=") == name;
      };
      return environment(name).empty() || any_in(exported, passes_it);
    });
  }
};

}  // namespace

const Steps& steps() {
  static const SrunSteps instance;
  return instance;
}

}  // namespace cc::schedulers::slurm
