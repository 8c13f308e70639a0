// What experiments may change in a launch.
#pragma once

#include "trial/plan/plan.hpp"

namespace cc {

// The line's options, the last one first, and then this process's variables for the MPI and the scheduler.
// Whatever chooses the hosts, or how they are reached, always stays: without it a launch could submit a job,
// or go to a host that was not vetted. For that reason, options that place the ranks are among the suspects
// only if `may_move_ranks`.
std::vector<Suspect> suspects_in_launch(const TrialPlan& plan, const Job& job, bool may_move_ranks);

// Whether the line can be launched on a part of its hosts.
bool can_launch_on_part(const TrialPlan& plan, const Job& job);

// Whether a launch may have the good host's value for one of a host's own settings, or do without it.
bool is_safe_to_try(const Suspect& suspect);

}  // namespace cc
