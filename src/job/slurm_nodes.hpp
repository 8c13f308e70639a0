// The nodes as Slurm's controller knows them. Nothing here changes a node's state.
#pragma once

#include "job/host_list.hpp"

namespace cc {

// What `scontrol --oneliner show nodes` prints; with partitions, only their nodes. Throws Error for a
// partition that has none.
std::vector<SlurmNode> parse_slurm_nodes(std::string_view printed, const Strings& partitions);
// Asks the controller. Throws Error.
std::vector<SlurmNode> read_slurm_nodes(const Strings& partitions, Millis limit);

// Down, drained, in maintenance or powered off: Slurm knows, and starts no job there.
bool is_out_of_service(const SlurmNode& node);

}  // namespace cc
