#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::cpu {

struct Topology {
  std::string architecture, model;
  Strings vector_extensions;
  int packages = 0, numa_nodes = 0, cores = 0, threads = 0;
  int fewest_threads_per_core = 0, most_threads_per_core = 0;  // they differ on hybrid chips
  std::string offline;                         // a CPU list, without the siblings that SMT control turned off
  int allowed_cores = 0, allowed_threads = 0;  // by the cgroup's cpuset
  int bound_threads = 0;                       // by the cpuset and the login's affinity together
  CC_FIELDS(architecture, model, vector_extensions, packages, numa_nodes, cores, threads,
            fewest_threads_per_core, most_threads_per_core, offline, allowed_cores, allowed_threads,
            bound_threads)
};

inline constexpr Operation<NoArguments, Topology> read_topology{"cpu.topology"};

}  // namespace cc::checks::cpu
