// The line of a trial launch.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Changes to a launch that should let it run.
struct Cure {
  Settings settings;
  HostIds hosts;         // that stay in the list
  std::string hostfile;  // the text of the new list, if a setting with the key "hosts" names one
  int ranks = 0;         // that the corrected launch is to start
  // Equal for equal cures, and free of the launch line's secrets.
  std::string digest() const;
};

// The trial's form of the job's launch line. If the job has no launch line, a line that starts one rank on
// each host. Reads this process's environment.
TrialLine trial_line(const Job& job, const Starter& starter);
TrialLine trial_line(const Job& job, const Starter& starter, const Cure& cure);

using RanksByHost = std::map<HostId, int>;
// The trial's line with the settings. Unless `part` is empty, it starts only those ranks, and has only the
// first of its programs.
TrialLine experiment_line(const Job& job, const Starter& starter, const RanksByHost& part, Settings settings);

}  // namespace cc
