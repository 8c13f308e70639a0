// Matching the job's hosts with Slurm's nodes.
#pragma once

#include "clustercheck/job.hpp"

namespace cc {

// Gives each listed host its node, and the node's address if its name does not resolve.
void match_slurm_nodes(const std::vector<SlurmNode>& nodes, Job& job);

}  // namespace cc
