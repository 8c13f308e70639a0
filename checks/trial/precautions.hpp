// Keeping a launch from leaving files that the user's own settings would have it write: a core file where a
// daemon crashes, and new lines in known_hosts. Where the hosts need none of this, the launch stays as it is.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/facts.hpp"

namespace cc::checks::trial {

// How the daemons are kept from dumping core.
enum class CoreGuard {
  not_needed,
  own_ssh,       // the trial's ssh lowers the limit in each login
  flat_own_ssh,  // the same, and the head starts every daemon, since the nodes lack that ssh
  launch_agent,  // the stand-in starts each daemon
  slurm,         // srun passes the head's limit on
  none,
};

// The hosts must have been prepared.
HostIds hosts_that_dump_core(const Cluster& cluster);
CoreGuard core_guard_of(const Cluster& cluster, const TrialLine& line);
// Adds to the launch all that it needs, but for a launch agent.
void take_precautions(const Cluster& cluster, const TrialLine& line, LaunchArguments& launch);

}  // namespace cc::checks::trial
