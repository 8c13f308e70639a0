// What the trial stage and the experiments need of this check: the rounds of launches, and what came of them.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/experiment_facts.hpp"

namespace cc::checks::trial {

// The next round of launches that run side by side, given the results so far; nothing once all are over. No
// two of them may give ranks to the same host.
Tasks next_round_of(const Cluster& cluster, const std::vector<TrialLine>& lines);
TrialResult result_of(const Cluster& cluster, const TrialLine& line);

Attempt attempt_named(const Cluster& cluster, const std::string& name);
Vetting vetting_for(const Cluster& cluster);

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
