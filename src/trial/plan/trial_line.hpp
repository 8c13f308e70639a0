// The line of one trial launch, written from the plan.
#pragma once

#include "launchers/line/cure.hpp"
#include "trial/plan/plan.hpp"

namespace cc {

// The trial's form of the job's launch line. If the job has none, a line that starts one rank on each host.
TrialLine given_line(const TrialPlan& plan, const Job& job);
TrialLine corrected_trial_line(const TrialPlan& plan, const Job& job, const Cure& cure);

using RanksByHost = std::map<HostId, int>;
// The given line with the settings. Unless `part` is empty, it starts only those ranks, and has only the
// first of its programs.
TrialLine experiment_line(const TrialPlan& plan, const Job& job, const RanksByHost& part, Settings settings);

}  // namespace cc
