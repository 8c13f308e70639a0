// What the pipeline's trial stage needs of this check: the rounds of one launch, and what came of it.
#pragma once

#include "clustercheck/check.hpp"

namespace cc::checks::trial {

// The next round of the launch, given the results so far; nothing once it is over.
Tasks next_round_of(const Cluster& cluster, const TrialLine& line);
TrialResult result_of(const Cluster& cluster, const TrialLine& line);

}  // namespace cc::checks::trial
