// Slurm's parts, and the readers of what scontrol prints with --oneliner.
#pragma once

#include "clustercheck/scheduler.hpp"

namespace cc::schedulers::slurm {

const Steps& steps();
const LiveJobs& live_jobs();
const NodeStates& node_states();
const Submissions& submissions();

constexpr const char* own_step_name = "--job-name=clustercheck";

struct JobEntry {
  std::string id;  // the number in the job's environment, also for a task of an array
  std::string state, reason, user;
  std::int64_t uid = 0;
  std::string batch_host;
  bool is_of_array = false;
  Strings output_files;
};

struct StepEntry {
  std::string job, step, nodes;
  std::string srun_host;
  pid_t srun_process = 0;
  std::string name = {}, state = {};
};

// The value of NAME=VALUE in a line.
std::string scontrol_field(const std::string& line, std::string_view name);
std::vector<JobEntry> parse_jobs(std::string_view printed);
std::vector<StepEntry> parse_steps(std::string_view printed);
// With partitions, only their nodes. Throws Error for a partition that has none.
std::vector<Node> parse_nodes(std::string_view printed, const Strings& partitions);

}  // namespace cc::schedulers::slurm
