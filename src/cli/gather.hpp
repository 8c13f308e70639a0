// From the options to a snapshot of the hosts as they are now.
#pragma once

#include "cli/criteria.hpp"
#include "collect/collect.hpp"

namespace cc {

// A signal that comes once experiments have begun leaves something to report, and goes into `interruption`.
Snapshot gather(const Criteria& criteria, Clock::time_point began, std::optional<Interrupted>& interruption);

}  // namespace cc
