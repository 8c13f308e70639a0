// The nodes as Slurm's controller knows them. Nothing here changes a node's state.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process.hpp"

namespace cc {

struct SlurmNode {
  HostName name, hostname;
  std::string state;
  Remark reason;
  int cpus = 0, gpus = 0;
  std::int64_t memory_mib = 0;
  HostName address = {};              // NodeAddr, which Slurm dials, where that is not the host name
  std::int64_t spare_memory_mib = 0;  // how much less than memory_mib the controller accepts
  CC_FIELDS(name, hostname, state, reason, cpus, gpus, memory_mib, address, spare_memory_mib)

  Strings partitions = {};  // never saved

  // Down, drained, in maintenance or powered off: Slurm knows, and starts no job there.
  bool is_out_of_service() const;
  // Out of service with nothing wrong: powered off to save energy, or not yet installed.
  bool is_held_in_reserve() const;
  // The controller gets no answer from the node. False for a node that is down, which may be repaired by now.
  bool is_silent() const;
  bool has_slurmd() const { return !has_state("EXTERNAL"); }
  bool runs_a_job() const { return has_state("ALLOCATED") || has_state("MIXED"); }
  bool has_state(std::string_view flag) const { return has(split(state, "+*$@#~%!^-"), flag); }
};

// What `scontrol --oneliner show nodes` prints; with partitions, only their nodes. Throws Error for a
// partition that has none.
std::vector<SlurmNode> parse_slurm_nodes(std::string_view printed, const Strings& partitions);
// Those of the partitions in which Slurm can start no job, even by powering a node on.
Strings partitions_without_nodes(const std::vector<SlurmNode>& nodes, const Strings& partitions);
// `configuration` is what `scontrol show config` prints.
void allow_less_memory(std::string_view configuration, std::vector<SlurmNode>& nodes);

// Asks the controller. Throws Error.
std::vector<SlurmNode> read_slurm_nodes(const Strings& partitions, Millis limit);

// Reads the nodes to be checked as Slurm's. A node that was just resumed is silent until the controller's
// next ping, so that is awaited for a moment. Throws Error.
std::vector<SlurmNode> read_settled_slurm_nodes(const Strings& partitions, Millis limit);

}  // namespace cc
