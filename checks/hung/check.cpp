// Looks at the running job on every host, again where something seems stuck, and then perhaps at the stacks.
#include "hung/wording.hpp"
#include "lib/base/digest.hpp"

namespace cc::checks::hung {
namespace {

CallbackPoint callback_on(const Cluster& cluster, HostId host, const std::vector<int>& ports) {
  Strings names = host == head_id ? cluster.job.running->head_names.plain() : Strings{};
  names.push_back(cluster.name(host));
  return callback_at(cluster.machine(host), names, ports);
}

std::vector<CallbackPoint> callbacks_of(const JobView& view) {
  std::vector<CallbackPoint> callbacks;
  const bool has_daemons = view.job.step.empty() && view.cluster.is_reached(head_id);
  if (has_daemons) callbacks.push_back(callback_on(view.cluster, head_id, view.job.ports));
  for (const auto& [host, sight] : view.sights)
    if (has_daemons && host != head_id && !sight->ports.empty())
      callbacks.push_back(callback_on(view.cluster, host, sight->ports));
  return callbacks;
}

// One task for the head, and one for the nodes.
Tasks ask_hosts(const JobView& view, const HostIds& hosts,
                const std::function<Task(const HostIds&, const Identity&)>& make_task) {
  const auto is_head = [](HostId host) { return host == head_id; };
  const Steps& steps = steps_of(view.cluster.job);
  Identity identity{view.job, true, callbacks_of(view), steps.command, steps.variables};
  Tasks tasks{make_task(without(hosts, std::not_fn(is_head)), identity)};
  identity.is_head = false;
  tasks.push_back(make_task(without(hosts, is_head), identity));
  return tasks;
}

Tasks look_at(const JobView& view, const HostIds& hosts, const std::string& label) {
  // --watch compares its looks with each other too.
  const int pause_ms = label == again_label || view.cluster.options.is_watching ? 500 : 1000;
  return ask_hosts(view, hosts, [&](const HostIds& some, const Identity& identity) {
    return task(look, some, {identity, pause_ms}, label);
  });
}

// The hosts that seem to have nothing, although a daemon that the last tier found has logged in to them.
HostIds next_tier(const JobView& view, int tier) {
  HostIds hosts;
  for (const Seen& seen : view.members) {
    const auto child = view.destination_of(seen.member);
    const bool is_of_last_tier = view.cluster.facts(look, seen.host, tier_label(tier - 1)) != nullptr;
    if (child && seen.host != head_id && is_of_last_tier && !view.has_processes(*child))
      hosts.push_back(*child);
  }
  return hosts;
}

// A fault must last through a second pair of looks.
HostIds hosts_to_look_at_again(const JobView& view) {
  HostIds hosts = view.ranks > 0 ? view.hosts_short_of_ranks() : HostIds{};
  for (const Seen& seen : view.members)
    if (seen.fault() != nullptr || seen.member.activity == Activity::awaiting_launcher ||
        (seen.is_rank() && seen.standing() == Standing::blocked && !seen.is_held_by_output))
      hosts.push_back(seen.host);
  sort_unique(hosts);
  return hosts;
}

Tasks ask_for_stacks(const JobView& view) {
  HostIds hosts;
  for (const auto& [host, count] : view.ranks_by_host) hosts.push_back(host);
  const std::string helper = to_base64(view.cluster.options.stack_helper);
  return ask_hosts(view, hosts, [&](const HostIds& some, const Identity& identity) {
    Task sampling = task(sample_stacks, some, {identity, some.empty() ? "" : helper});
    sampling.patience = 4;  // ranks that spin leave the helpers little of the CPU
    return sampling;
  });
}

class HungCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "with --hung: no process of the job that is running now is stuck",
            .relates_hosts = true,
            .needs_running_job = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (!cluster.job.running) return {};
    const JobView view(cluster);
    if (round == 0) {
      Tasks tasks = look_at(view, cluster.distinct(cluster.reached()), tier_label(0));
      tasks.push_back(task(read_output, {head_id}, *cluster.job.running));
      return tasks;
    }
    if (round <= most_tiers) return look_at(view, next_tier(view, round), tier_label(round));
    if (round == most_tiers + 1) return look_at(view, hosts_to_look_at_again(view), again_label);
    const bool wants_stacks =
        cluster.options.samples_stacks && !(cluster.options.is_watching && view.shows_progress());
    return round == most_tiers + 2 && wants_stacks ? ask_for_stacks(view) : Tasks{};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (!cluster.job.running) throw Error("there is no running job");
    const JobView view(cluster);
    if (!view.has_ended())
      for (const auto judge_part : {judge_output, judge_step, judge_local_waits, judge_connections,
                                    judge_absent_ranks, judge_calls, judge_blocked_ranks})
        judge_part(view, findings);
    for (Finding& finding : findings.list) {
      if (view.shows_progress())
        finding.lower_to_warning(view.advances() ? "the job still advances"
                                                 : "a rank still goes on by itself");
      finding.links.is_suffered = finding.severity == Severity::error;
    }
    findings.running_job = picture_of(view, findings);
    findings.unseen = unseen_in(view, /*is_explained=*/!findings.list.empty());
    findings.running_job->unseen = findings.unseen;
    judge_crowding(view, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<HungCheck>; }

}  // namespace cc::checks::hung
