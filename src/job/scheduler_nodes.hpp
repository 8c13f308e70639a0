// Matching the job's hosts with a scheduler's nodes.
#pragma once

#include "clustercheck/scheduler.hpp"

namespace cc {

// Gives each listed host its node, and the node's address if its name does not resolve.
void match_nodes(const std::vector<Node>& nodes, Job& job);
// Those of the partitions in which no job can start, even if a node is powered on for it.
Strings partitions_without_nodes(const std::vector<Node>& nodes, const Strings& partitions);

}  // namespace cc
