// The rounds in which trial launches are prepared, started, watched and ended.
#pragma once

#include "checks/trial/experiment_facts.hpp"
#include "clustercheck/check.hpp"
#include "trial/plan/plan.hpp"

namespace cc::trial {

// The next round of launches that run side by side, given the results so far; nothing once all are over. No
// two of them may give ranks to the same host.
Tasks next_round_of(const Cluster& cluster, const TrialPlan& plan, const std::vector<TrialLine>& lines);

Attempt attempt_named(const Cluster& cluster, const std::string& name);
Vetting vetting_for(const Cluster& cluster, const TrialPlan& plan);

}  // namespace cc::trial
