// From the options and this machine to a Job.
#pragma once

#include "clustercheck/evidence.hpp"
#include "config/options.hpp"
#include "job/host_list.hpp"
#include "trial/plan/plan.hpp"

namespace cc {

struct Draft {
  Job job;
  RunOptions options;
  HeadFacts head;
  Strings inputs;  // the host lists and other files that were read, which no output may replace
  bool is_of_running_job = false;
  LaunchLine line = {};  // as it was read; job.launch adds the directory and each program's hosts
  Circumstances circumstances = {};

  // Reads a file that the launch line names. A pipe belongs to a job that is running, and is refused then.
  std::string read(const std::string& path, std::size_t limit) const;
};

// Throws Error for bad usage or unreadable input.
Draft build_job(const Options& options);

// Sets the job's launcher, the head's settings, and the inputs that the line names. Returns the line, which
// is empty if there is none. Throws BadUsage if the words are no launch line, and Error if they cannot be
// read.
LaunchLine read_launch(const Options& options, Draft& draft);

// If the tool starts only without some folders of LD_LIBRARY_PATH, this run's own tools do without them from
// now on. The launcher still gets them all.
std::optional<BrokenTool> bypass_library_path(const std::string& tool);

// Reads --needs and --writes. Throws BadUsage.
JobFiles read_job_files(const Options& options);
// The files of --needs that an output of this run might replace.
Strings needs_named_like_outputs(const Options& options, const Job& job);

// Reads a hostfile, and notes its name and syntax in the job. Throws Error.
HostList read_hostfile(const std::string& path, const Allocation& allocation, Draft& draft);

// The hosts of all programs together; none if the launch stays on the head. Also fills in Program::hosts
// for programs that have their own list. Throws Error.
HostList hosts_of_launch(const LaunchLine& line, const Allocation& allocation, Draft& draft);

}  // namespace cc
