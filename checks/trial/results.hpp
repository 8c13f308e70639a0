// What came of a launch, for the verdict and for the choice of the next launch.
#pragma once

#include "clustercheck/check.hpp"

namespace cc::checks::trial {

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
