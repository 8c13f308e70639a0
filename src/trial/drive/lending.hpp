// The rounds by which the probes lend their tasks to a trial's daemons. checks/trial/task_facts.hpp says why.
#pragma once

#include "checks/trial/overview.hpp"

namespace cc::trial {

// In a job whose scheduler has a TaskShell, no trial ever runs the real one.
void divert_tasks(const Overview& overview, LaunchArguments& launch);
// What must be done before the next look at the launch: awaiting, starting or ending its calls.
Tasks plan_lending(const Overview& overview, const Attempt& attempt);
// To go with each look.
Tasks plan_look_for_calls(const Overview& overview, const Attempt& attempt);

}  // namespace cc::trial
