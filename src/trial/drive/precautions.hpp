// Keeping a launch from leaving files that the user's own settings would have it write: a core file where a
// daemon crashes, and new lines in known_hosts. Where the hosts need none of this, the launch stays as it is.
#pragma once

#include "checks/trial/facts.hpp"
#include "clustercheck/check.hpp"

namespace cc::trial {

// Adds to the launch all that it needs, but for a launch agent.
void take_precautions(const Cluster& cluster, const TrialLine& line, LaunchArguments& launch);

}  // namespace cc::trial
