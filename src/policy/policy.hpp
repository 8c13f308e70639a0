// From findings to a verdict: overrides, waivers and the threshold.
#pragma once

#include "clustercheck/outcome.hpp"
#include "policy/config.hpp"

namespace cc {

struct Policy {
  const Config& config;
  Strings ignored;  // codes and checks
  Threshold threshold = Threshold::error;
  std::string today;  // YYYY-MM-DD
};

void apply_policy(const Policy& policy, const Job& job, Outcome& outcome);

}  // namespace cc
