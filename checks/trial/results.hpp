// What came of a launch, for the verdict and for the choice of the next launch.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/record/record.hpp"

namespace cc::checks::trial {

// Does what Check::judge does, and returns the results, that of the line as it was given first.
std::vector<TrialResult> judge_trials(const Cluster& cluster, Findings& findings);
TrialResult result_of(const Cluster& cluster, const TrialLine& line);

// How a launch went, in the detail that the choice of the next one needs.
struct Sample {
  TrialEnding ending = TrialEnding::undecided;  // also while the launch is under way
  bool has_hung = false;
  std::string symptom = {};  // the same for launches that fail in the same way
  Millis duration = {};      // until it passed, failed or stopped advancing
  HostIds hosts_with_ranks = {};
  Strings launcher_lines = {};
};
Sample sample_of(const Cluster& cluster, const TrialLine& line);

}  // namespace cc::checks::trial
