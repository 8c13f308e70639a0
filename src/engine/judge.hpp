// From a snapshot to findings. Pure: nothing here looks at the system.
#pragma once

#include "engine/compare.hpp"

namespace cc {

// Runs the selected checks that the snapshot has evidence for, and replaces its attributes.
Outcome judge(Snapshot& snapshot, const LauncherModel& launcher, const Strings& selected,
              const Standards& standards);

// Findings about hosts and operations that gave no facts. Returns the checks that lack some.
Strings judge_gaps(const Cluster& cluster, const Strings& selected, Findings& findings);

// A pass lowers the errors that it put to the test. A failure is added, unless a finding names its cause.
void weigh_trial(const Job& job, const TrialResult& trial, std::vector<Finding>& findings);

// Folds every finding that follows from others into those.
void fold_consequences(std::vector<Finding>& findings);

}  // namespace cc
