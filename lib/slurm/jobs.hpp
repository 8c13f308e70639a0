// Jobs and steps as Slurm's controller knows them. Nothing here changes a job.
#pragma once

#include "lib/process/process.hpp"

namespace cc {

struct SlurmJob {
  std::string id;  // the number in the job's environment, also for a task of an array
  std::string state, reason, user;
  std::int64_t uid = 0;
  std::string batch_host;
  bool is_of_array = false;
  Strings output_files;
};

struct SlurmStep {
  std::string job, step, nodes;
  std::string srun_host;
  pid_t srun_process = 0;
};

// The value of NAME=VALUE in a line of scontrol's.
std::string scontrol_field(const std::string& line, std::string_view name);
// Both take what scontrol prints with --oneliner.
std::vector<SlurmJob> parse_slurm_jobs(std::string_view printed);
std::vector<SlurmStep> parse_slurm_steps(std::string_view printed);

// These ask the controller, and throw Error. An array or a heterogeneous job gives several jobs.
std::vector<SlurmJob> read_slurm_jobs(const std::string& id, Millis limit);
// With an empty `job`, the steps of all jobs.
std::vector<SlurmStep> read_slurm_steps(const std::string& job, Millis limit);

// A step with one task on a node of a job that this process need not be part of.
Command slurm_step_in(const std::string& job, const std::string& node, const Strings& task);

}  // namespace cc
