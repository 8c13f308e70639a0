#include "lib/slurm/jobs.hpp"

#include "lib/process/invocation.hpp"
#include "lib/slurm/slurm.hpp"

namespace cc {
namespace {

std::string ask_controller(const std::string& what, const std::string& id, Millis limit) {
  Command command{{"scontrol", "--oneliner", "show", what}};
  if (!id.empty()) command.argv.push_back(id);
  const Output told = run(command, limit, 256U << 20U);
  if (told.ok()) return told.out;
  const Strings complaints = split(told.err + told.out, "\n");
  throw Error("cannot ask Slurm about {}: {}", id.empty() ? "its steps" : "job " + id,
              !told.status         ? "scontrol did not answer in time; is slurmctld running?"
              : complaints.empty() ? "scontrol failed"
                                   : shorten(complaints.front(), 200));
}

}  // namespace

// Free text comes last in a node's line, so the first mention is the real one.
std::string scontrol_field(const std::string& line, std::string_view name) {
  return before(after(" " + line, text(" {}=", name)), " ");
}

std::vector<SlurmJob> parse_slurm_jobs(std::string_view printed) {
  std::vector<SlurmJob> jobs;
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

std::vector<SlurmStep> parse_slurm_steps(std::string_view printed) {
  std::vector<SlurmStep> steps;
  for (const auto& line : split(printed, "\n")) {
    if (!line.starts_with("StepId=")) continue;
    const std::string id = scontrol_field(line, "StepId");
    const std::string srun = scontrol_field(line, "SrunHost:Pid");
    steps.push_back({before(id, "."), before(after(id, "."), "+"), scontrol_field(line, "NodeList"),
                     before(srun, ":"), static_cast<pid_t>(to_integer(after(srun, ":")).value_or(0))});
  }
  return steps;
}

std::vector<SlurmJob> read_slurm_jobs(const std::string& id, Millis limit) {
  return parse_slurm_jobs(ask_controller("job", id, limit));
}

std::vector<SlurmStep> read_slurm_steps(const std::string& job, Millis limit) {
  return parse_slurm_steps(ask_controller("step", job, limit));
}

Command slurm_step_in(const std::string& job, const std::string& node, const Strings& task) {
  Command command = slurm_step({node}, 0, task);
  std::erase(command.argv, "--label");
  command.argv.insert(command.argv.begin() + 1, "--jobid=" + job);
  // They describe another job, if any.
  for (const auto& [name, value] : whole_environment())
    if (name.starts_with("SLURM_") && !one_of(name, {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"}))
      command.variables[name] = "";
  return command;
}

}  // namespace cc
