// How the job can go ahead: a hostfile without the bad hosts, and the launch line with its cures.
#pragma once

#include "clustercheck/check.hpp"
#include "clustercheck/outcome.hpp"

namespace cc {

class WayForward {
 public:
  WayForward(const Job& job, const LauncherModel& launcher, const Evidence& evidence, const Outcome& outcome);

  void write_hostfile(const std::string& path) const;
  // Empty unless the cures, and the hostfile if one was written, deal with every error.
  std::string launch_line(const std::string& hostfile) const;

 private:
  const Job& job_;
  const LauncherModel& launcher_;
  const Evidence& evidence_;
  const Outcome& outcome_;
  HostIds passed_;
};

}  // namespace cc
