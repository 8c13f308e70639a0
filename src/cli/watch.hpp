// --watch: staying with a job.
#pragma once

#include "cli/options.hpp"

namespace cc {

// Under --exec, after the check. `launch` becomes the job, or returns a status. Returns the exit status.
int launch_and_watch(const Options& options, const Config& config, const std::function<int()>& launch);

// Under --hung. Returns the exit status once the job has ended. Throws Error if there is no such job.
int watch_running_job(const Options& options, const Config& config);

}  // namespace cc
