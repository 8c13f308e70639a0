#include "trial/plan/steps.hpp"

namespace cc {
namespace {

// A scheduler prefers idle nodes for a step, and the probes keep busy just those that the real step would
// get. So the trial names them. But if the nodes differ and the step asks for resources, the scheduler
// chooses.
Strings nodes_to_pin(const Job& job, const Starter& starter, int hosts_to_choose_from) {
  if (starter.trial_habits().hosts_option.empty() || hosts_to_choose_from == 0) return {};
  const bool nodes_are_alike =
      all_in(job.listed, [&](HostId host) { return job.host(host).cpus == job.host(job.listed[0]).cpus; });
  if (job.launch.asks_for_resources && !nodes_are_alike) return {};
  std::vector<int> slots(job.hosts.size());
  for (const HostId host : job.listed) slots[host] = starter.slots(job.host(host), nullptr);
  const Placement placement = starter.place(slots);
  Strings nodes;
  for (const HostId id : job.listed)
    if (any_in(placement, [&](const auto& ranks) { return ranks[id] > 0; }))
      nodes.push_back(job.host(id).name_in_scheduler());
  return std::ssize(nodes) < hosts_to_choose_from ? nodes : Strings{};
}

// Whether the real step would go to idle nodes, where the trial is pinned to busy ones.
bool could_go_elsewhere(const Strings& pinned, int all_nodes, const Steps& steps) {
  std::set<std::string> busy;
  for (const StepState& step : steps.list(5s)) busy.insert(step.nodes.begin(), step.nodes.end());
  return !busy.empty() && all_nodes - std::ssize(busy) >= std::ssize(pinned);
}

// Only the head takes a launcher's calls for tasks. No launcher builds a tree for fewer hosts by default.
StepPlan flat_launch(const Job& job, const Starter& starter) {
  constexpr int most_without_tree = 17;
  StepPlan plan;
  for (const Setting& setting :
       job.host_count() > most_without_tree ? starter.remedy(Remedy::flat_launch) : Settings{}) {
    plan = {.variables = setting.variables, .options = setting.arguments, .is_flattened = true};
  }
  return plan;
}

}  // namespace

StepPlan plan_step(const Job& job, const Starter& starter, int hosts_to_choose_from) {
  if (scheduler_of(job).task_shell != nullptr && !starter.uses_ssh()) return flat_launch(job, starter);
  const Steps* steps = scheduler_of(job).steps;
  if (steps == nullptr || starter.uses_ssh()) return {};
  StepPlan plan;
  const Strings pinned = nodes_to_pin(job, starter, hosts_to_choose_from);
  if (!pinned.empty())
    plan.pinning = {starter.trial_habits().hosts_option + "=" + fold_hosts(pinned, Folding::trailing_only)};
  const bool is_held_up_by_probes = steps->holds_cpus();
  if (is_held_up_by_probes || (!pinned.empty() && could_go_elsewhere(pinned, hosts_to_choose_from, *steps)))
    plan.variables = steps->to_overlap;
  plan.may_hide_wait = is_held_up_by_probes && any_in(steps->list(5s), std::mem_fn(&StepState::is_around_us));
  return plan;
}

}  // namespace cc
