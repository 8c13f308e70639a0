// The jobs and steps that Slurm's controller knows.
#include <unistd.h>

#include "lib/net/machine.hpp"
#include "lib/process/invocation.hpp"
#include "lib/process/query.hpp"
#include "schedulers/slurm/slurm.hpp"

namespace cc::schedulers::slurm {
namespace {

std::string ask_controller(const std::string& what, const std::string& id, Millis limit) {
  Command command{{"scontrol", "--all", "--oneliner", "show", what}};
  if (!id.empty()) command.argv.push_back(id);
  const Output told = run(command, limit, 256U << 20U);
  if (told.ok()) return told.out;
  if (what == "job" && contains(told.err, "Invalid job id"))
    throw LiveJobs::NotRunning(text("Slurm knows no job {}: Invalid job id", id), LiveJobs::Fate::ended);
  throw Error("cannot ask Slurm about {}: {}", id.empty() ? "its steps" : "job " + id,
              why_unanswered(told, "scontrol", "slurmctld"));
}

LiveJobs::Fate fate_of(const std::string& state) {
  if (one_of(state, {"COMPLETED", "CANCELLED"})) return LiveJobs::Fate::ended;
  const bool has_failed = one_of(
      state, {"FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"});
  return has_failed ? LiveJobs::Fate::failed : LiveJobs::Fate::may_run;
}

std::optional<LiveJobs::Step> step_in(const std::string& job, const ProcessEntry& srun, Millis limit) {
  const std::string host = first_label(describe_this_machine().hostname);
  for (const StepEntry& step : parse_steps(ask_controller("step", job, limit)))
    if (step.srun_process == srun.id && first_label(step.srun_host) == host)
      return LiveJobs::Step{step.job, step.step, step.nodes, step.state == "PENDING"};
  return std::nullopt;
}

class ControllersJobs final : public LiveJobs {
 public:
  ControllersJobs() {
    client = "scontrol";
    queue_command = "squeue --me";
  }

  std::string job_in(const Variables& variables) const override {
    return value_of(variables, steps().variables.job);
  }
  bool is_of_script(const Variables& variables) const override {
    return !variables.contains(steps().variables.step);
  }

  // An array or a heterogeneous job is several jobs to the controller.
  Batch running_job(const std::string& id, Millis limit) const override {
    const std::vector<JobEntry> jobs = parse_jobs(ask_controller("job", id, limit));
    if (jobs.empty()) throw NotRunning("Slurm knows no job " + id, Fate::ended);
    const auto running = without(jobs, [](const JobEntry& job) { return job.state != "RUNNING"; });
    if (running.empty())
      throw NotRunning(text("job {} is not running: Slurm has it as {}{}", id, jobs.front().state,
                            jobs.front().reason == "None" ? "" : text(" ({})", jobs.front().reason)),
                       fate_of(jobs.front().state));
    if (running.size() > 1 && running.front().is_of_array)
      throw Error("job {} is an array with {} running tasks; name one as squeue shows it", id,
                  running.size());
    const JobEntry& job = running.front();
    if (job.uid != geteuid()) throw Error("job {} belongs to {}; run this as that user", id, job.user);
    return {job.id, job.batch_host, job.output_files};
  }

  Command enter(const Batch& job, const Strings& task) const override {
    Command command = steps().start({job.first_node}, 0, task);
    std::erase(command.argv, "--label");
    command.argv.insert(command.argv.begin() + 1, "--jobid=" + job.id);
    // They describe another job, if any.
    for (const auto& [name, value] : whole_environment())
      if (name.starts_with("SLURM_") &&
          !one_of(name, {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS"}))
        command.variables[name] = "";
    return command;
  }

  Strings running_jobs(Millis limit) const override {
    Command command{
        {"squeue", "--all", "--noheader", "--states=RUNNING", "--format=%A", text("--user={}", geteuid())}};
    for (const auto& [name, value] : whole_environment())
      if (name.starts_with("SQUEUE_")) command.variables[name] = "";
    const Output told = run(command, limit);
    if (!told.ok())
      throw Error("cannot ask Slurm for your jobs: {}", why_unanswered(told, "squeue", "slurmctld"));
    return without(split(told.out, "\n"), [](const std::string& line) { return !to_integer(line); });
  }

  // An srun that has made its own allocation has no variable that names it. Then all steps are listed, but a
  // job that has a step manager shows its steps only if it is named.
  std::optional<Step> step_of(const ProcessEntry& srun, Millis limit) const override {
    constexpr std::size_t most_jobs_asked = 16;
    const std::string job = value_of(srun.environment(), steps().variables.job);
    std::optional<Step> step = step_in(job, srun, limit);
    if (step || !job.empty()) return step;
    Strings jobs = running_jobs(limit);
    std::ranges::sort(jobs, std::greater(), to_integer);
    for (std::size_t index = 0; !step && index < std::min(jobs.size(), most_jobs_asked); ++index)
      step = step_in(jobs[index], srun, limit);
    return step;
  }

  bool starts_no_job(const Strings& words) const override {
    const auto shell = std::ranges::find_if(words, is_shell);
    const bool gives_shell =
        has(words, "--pty") && shell != words.end() && std::find(shell, words.end(), "-c") == words.end();
    return gives_shell || has(words, own_step_name);
  }

  void narrow_to(const Step& step, Variables& variables) const override {
    if (value_of(variables, "SLURM_JOB_NODELIST") == step.nodes) return;
    variables["SLURM_JOB_NODELIST"] = step.nodes;
    for (const char* name : {"SLURM_NODELIST", "SLURM_JOB_CPUS_PER_NODE", "SLURM_TASKS_PER_NODE"})
      variables.erase(name);
  }
};

}  // namespace

// Free text comes last in a node's line, so the first mention is the real one.
std::string scontrol_field(const std::string& line, std::string_view name) {
  return before(after(" " + line, text(" {}=", name)), " ");
}

std::vector<JobEntry> parse_jobs(std::string_view printed) {
  std::vector<JobEntry> jobs;
  for (const auto& line : split(printed, "\n")) {
    if (!line.starts_with("JobId=")) continue;
    // The job's name is free text, and comes before these.
    const std::string rest = " UserId=" + after(line, " UserId=");
    const std::string owner = scontrol_field(rest, "UserId");
    jobs.push_back({.id = scontrol_field(line, "JobId"),
                    .state = scontrol_field(rest, "JobState"),
                    .reason = scontrol_field(rest, "Reason"),
                    .user = before(owner, "("),
                    .uid = to_integer(before(after(owner, "("), ")")).value_or(-1),
                    .batch_host = scontrol_field(rest, "BatchHost"),
                    .is_of_array = !scontrol_field(line, "ArrayJobId").empty(),
                    .output_files = {scontrol_field(rest, "StdOut"), scontrol_field(rest, "StdErr")}});
  }
  return jobs;
}

std::vector<StepEntry> parse_steps(std::string_view printed) {
  std::vector<StepEntry> steps;
  for (const auto& line : split(printed, "\n")) {
    if (!line.starts_with("StepId=")) continue;
    const std::string id = scontrol_field(line, "StepId");
    const std::string srun = scontrol_field(line, "SrunHost:Pid");
    steps.push_back({before(id, "."), before(after(id, "."), "+"), scontrol_field(line, "NodeList"),
                     before(srun, ":"), static_cast<pid_t>(to_integer(after(srun, ":")).value_or(0)),
                     scontrol_field(line, "Name"), scontrol_field(line, "State")});
  }
  return steps;
}

const LiveJobs& live_jobs() {
  static const ControllersJobs instance;
  return instance;
}

}  // namespace cc::schedulers::slurm
