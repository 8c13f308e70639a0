// How a trial's job step fits beside the probes' step.
#pragma once

#include "trial/plan/plan.hpp"

namespace cc {

// Asks the scheduler. `hosts_to_choose_from` is as in Circumstances.
StepPlan plan_step(const Job& job, const Starter& starter, int hosts_to_choose_from);

}  // namespace cc
