// The files that the launcher's own options would write, which a trial leaves out.
#pragma once

#include "clustercheck/check.hpp"

namespace cc::checks::paths {

Tasks plan_outputs(const Cluster& cluster);
void judge_outputs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::paths
