// How a trial can keep its daemons from leaving a core file, by what the hosts have said of themselves.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/facts.hpp"

namespace cc::checks::trial {

enum class CoreGuard {
  not_needed,
  own_ssh,       // the trial's ssh lowers the limit in each login
  flat_own_ssh,  // the same, and the head starts every daemon, since the nodes lack that ssh
  launch_agent,  // the stand-in starts each daemon
  scheduler,     // its step passes the head's limit on
  none,
};

// The hosts must have been prepared.
HostIds hosts_that_dump_core(const Cluster& cluster);
CoreGuard core_guard_of(const Cluster& cluster, const TrialLine& line);
Variables variables_for_flat_launch(const Starter& starter);

}  // namespace cc::checks::trial
