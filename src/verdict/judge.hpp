// From a snapshot to findings. Pure: nothing here looks at the system.
#pragma once

#include "compare/compare.hpp"
#include "verdict/passes.hpp"

namespace cc {

// Runs the selected checks that the snapshot has evidence for, and then the passes. Replaces the snapshot's
// attributes.
Outcome judge(Snapshot& snapshot, const Starter& starter, const Strings& selected, const Standards& standards,
              const Policy& policy);

// Adds findings about hosts and operations that gave no facts. Returns, by check, the hosts that gave only
// some.
Groups<std::string> judge_gaps(const Cluster& cluster, const Strings& selected, Findings& findings);
constexpr const char* some_facts_are_missing = "some of its facts did not arrive";
// The checks that would have asked a reached host for something that the snapshot has no result for.
Strings checks_that_lack_facts(const Snapshot& snapshot, const Starter& starter);
// The parts of the launch that the line's own record names, and those that no check or trial of this run
// looked at.
Strings unseen_in_launch(const Job& job, const Outcome& outcome);

void judge_broken_tool(const Cluster& cluster, Findings& findings);

// Adds the finding for a job that has died, and to each death what its signal points to.
void judge_deaths(const Cluster& cluster, const AttributeTable& table, Outcome& outcome);

}  // namespace cc
