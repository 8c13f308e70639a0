#include "trial/core_guard.hpp"

namespace cc::checks::trial {
namespace {

bool has_one_folder(const Cluster& cluster) {
  std::set<std::string> folders;
  for (const HostId host : cluster.reached())
    if (const Place* place = cluster.facts(prepare, host)) folders.insert(place->folder);
  return folders.size() == 1;
}

}  // namespace

HostIds hosts_that_dump_core(const Cluster& cluster) {
  return without(cluster.reached(), [&](HostId host) {
    const Place* place = cluster.facts(prepare, host);
    return place == nullptr || !place->dumps_core;
  });
}

CoreGuard core_guard_of(const Cluster& cluster, const TrialLine& line) {
  const Starter& starter = cluster.starter;
  if (!starter.habits.calls_back || hosts_that_dump_core(cluster).empty()) return CoreGuard::not_needed;
  if (cluster.options.transport == TransportKind::tasks) return CoreGuard::not_needed;
  if (!starter.uses_ssh() && scheduler_of(cluster.job).steps != nullptr) return CoreGuard::scheduler;
  const bool has_tree =
      any_in(cluster.job.listed, [&](HostId host) { return cluster.parent(host) != head_id; });
  if (line.uses_own_ssh && (!has_tree || line.is_flattened)) return CoreGuard::own_ssh;
  if (!starter.trial_habits().agent_variable.empty() && has_one_folder(cluster))
    return CoreGuard::launch_agent;
  if (line.uses_own_ssh && !variables_for_flat_launch(starter).empty()) return CoreGuard::flat_own_ssh;
  // Another scheduler starts the daemons with limits of its own, of which a login says nothing.
  return starter.uses_ssh() ? CoreGuard::none : CoreGuard::not_needed;
}

Variables variables_for_flat_launch(const Starter& starter) {
  const Settings settings = starter.remedy(Remedy::flat_launch);
  return settings.empty() ? Variables{} : settings.front().variables;
}

}  // namespace cc::checks::trial
