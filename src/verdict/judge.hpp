// From a snapshot to findings. Pure: nothing here looks at the system.
#pragma once

#include "compare/compare.hpp"

namespace cc {

// Runs the selected checks that the snapshot has evidence for, and replaces its attributes.
Outcome judge(Snapshot& snapshot, const Starter& starter, const Strings& selected,
              const Standards& standards);

// Findings about hosts and operations that gave no facts. Returns the checks that lack some.
Strings judge_gaps(const Cluster& cluster, const Strings& selected, const Standards& standards,
                   Findings& findings);

// The checks that would have asked a reached host for something that the snapshot has no result for.
Strings checks_that_lack_facts(const Snapshot& snapshot, const Starter& starter);

// Rewrites the facts that an earlier version of a check has saved.
void upgrade_facts_of(const std::string& name, const Check& check, int saved_version, Evidence& evidence);

// With its culprits spelled out, for quoting it in another finding.
std::string message_of(const Job& job, Finding finding);

// A pass lowers the errors that it put to the test. A failure is added, unless a finding names its cause.
void weigh_trial(const Job& job, const TrialResult& trial, std::vector<Finding>& findings);

// The parts of the launch that the line's own record names, and those that no check or trial of this run
// looked at.
Strings unseen_in_launch(const Job& job, const Outcome& outcome);

// Folds every finding that follows from others into those.
void fold_consequences(const Job& job, std::vector<Finding>& findings);

}  // namespace cc
