// From a snapshot to findings. Pure: nothing here looks at the system.
#pragma once

#include "engine/compare.hpp"

namespace cc {

// Runs the selected checks that the snapshot has evidence for, and replaces its attributes.
Outcome judge(Snapshot& snapshot, const LauncherModel& launcher, const Strings& selected,
              const Standards& standards);

// Findings about hosts and operations that gave no facts. Returns the checks that lack some.
Strings judge_gaps(const Cluster& cluster, const Strings& selected, Findings& findings);

// Folds every finding that follows from others into those.
void fold_consequences(std::vector<Finding>& findings);

}  // namespace cc
