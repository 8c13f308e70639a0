// The nodes as Slurm's controller knows them. Nothing here changes a node's state.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process.hpp"

namespace cc {

struct SlurmNode {
  HostName name, hostname;
  std::string state, reason;
  int cpus = 0, gpus = 0;
  std::int64_t memory_mib = 0;
  CC_FIELDS(name, hostname, state, reason, cpus, gpus, memory_mib)

  // Down, drained, in maintenance or powered off: Slurm knows, and starts no job there.
  bool is_out_of_service() const;
  // The controller gets no answer from the node. False for a node that is down, which may be repaired by now.
  bool is_silent() const;
  bool runs_a_job() const { return has_state("ALLOCATED") || has_state("MIXED"); }
  bool has_state(std::string_view flag) const { return has(split(state, "+*$@#~%!^-"), flag); }
};

// What `scontrol --oneliner show nodes` prints; with partitions, only their nodes. Throws Error for a
// partition that has none.
std::vector<SlurmNode> parse_slurm_nodes(std::string_view printed, const Strings& partitions);
// Asks the controller. Throws Error.
std::vector<SlurmNode> read_slurm_nodes(const Strings& partitions, Millis limit);

}  // namespace cc
