// The line of one trial launch, written from the plan.
// docs/launches.md lists every way in which such a line differs from the user's.
#pragma once

#include "launchers/line/cure.hpp"
#include "trial/plan/plan.hpp"

namespace cc {

// The trial's form of the job's launch line. If the job has none, a line that starts one rank on each host.
TrialLine given_line(const TrialPlan& plan, const Job& job);
// The cure's settings that a launch line cannot show before the run has ended: its new host list, and its
// changes to a container runtime, which each rank makes.
bool is_left_to_trial(const Setting& setting, const Cure& cure);
// The plan is that of the line which has all of the cure's other settings.
TrialLine corrected_trial_line(const TrialPlan& plan, const Job& job, const Cure& cure);

using RanksByHost = std::map<HostId, int>;
// The given line with the settings. Unless `part` is empty, it starts only those ranks, and has only the
// first of its programs.
TrialLine experiment_line(const TrialPlan& plan, const Job& job, const RanksByHost& part, Settings settings);

}  // namespace cc
