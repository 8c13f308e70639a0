// The line of a trial launch.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Changes to a launch that should let it run.
struct Cure {
  Settings settings;
  HostIds hosts;         // that stay in the list
  std::string hostfile;  // the text of the new list, if a setting with the key "hosts" names one
  int ranks = 0;         // that it is to start
  // Equal for equal cures, and free of the launch line's secrets.
  std::string digest() const;
};

// The job's launch line, or without one a line for one rank on each host. It reads this process's
// environment.
TrialLine trial_line(const Job& job, const Starter& starter);
TrialLine trial_line(const Job& job, const Starter& starter, const Cure& cure);

}  // namespace cc
