// What experiments may leave out of a launch.
#pragma once

#include "clustercheck/inquiry.hpp"
#include "clustercheck/starter.hpp"

namespace cc {

// The line's options, the last one first, and then this process's variables for the MPI and the scheduler.
// Whatever chooses the hosts, or how they are reached, always stays: without it a launch could submit a job,
// or go to a host that was not vetted. For that reason, options that place the ranks are among the suspects
// only if `may_move_ranks`.
std::vector<Suspect> suspects_in_launch(const Job& job, const Starter& starter, bool may_move_ranks);

// Whether the line can be launched on a part of its hosts.
bool can_launch_on_part(const Job& job);

}  // namespace cc
