// The parts of the Grid Engine plug-in.
#pragma once

#include "clustercheck/scheduler.hpp"

namespace cc::schedulers::gridengine {

const TaskShell& task_shell();
const LiveJobs& live_jobs();

// One running or waiting task of a job, from `qstat -xml`.
struct JobEntry {
  std::string id, state, array_task, first_node;
};
std::vector<JobEntry> parse_jobs(std::string_view xml);

}  // namespace cc::schedulers::gridengine
