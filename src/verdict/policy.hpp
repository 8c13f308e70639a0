// From findings to a verdict: overrides, waivers and the threshold.
#pragma once

#include "model/outcome.hpp"
#include "config/config.hpp"

namespace cc {

struct Policy {
  const Config& config;
  Strings ignored;  // codes and checks
  Threshold threshold = Threshold::error;
  std::string today;  // YYYY-MM-DD
};

// Before folding: sets apart the findings that policy names, so that it acts on no other along with them.
void screen_findings(const Policy& policy, const Job& job, std::vector<Finding>& findings);

void apply_policy(const Policy& policy, const Job& job, Outcome& outcome);

}  // namespace cc
