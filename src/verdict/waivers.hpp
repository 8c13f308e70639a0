// Which findings a waiver covers, and which waivers have had their day.
#pragma once

#include "verdict/policy.hpp"

namespace cc {

// A finding that is covered only in part is split in two. Returns the waivers that matched any.
std::set<const Waiver*> apply_waivers(const Policy& policy, const Job& job, std::vector<Finding>& findings);
// Findings about the waivers that have expired or match nothing.
std::vector<Finding> review_waivers(const Policy& policy, const Job& job, const Outcome& outcome,
                                    const std::set<const Waiver*>& used);

}  // namespace cc
