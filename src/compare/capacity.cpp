// Too many of a partition's nodes are out of service: all of them, or more than --max-down allows.
#include "compare/compare.hpp"

namespace cc {

void judge_capacity(const Cluster& cluster, const Standards& standards, Findings& findings) {
  const Scheduler& scheduler = scheduler_with(&Scheduler::node_states);
  const std::string fix =
      text("read {}'s reasons: {}", scheduler.title, scheduler.node_states->reasons_command);
  for (const auto& partition : cluster.evidence.head.dead_partitions) {
    Finding& finding = findings.add("policy.lost-capacity", Severity::error, {},
                                    text("all nodes of the partition {} are down or drained", partition));
    finding.fix = fix;
    finding.subject = partition;
    finding.spared.all = true;
  }
  if (cluster.job.listed.empty() && !cluster.evidence.head.dead_partitions.empty()) return;
  const std::vector<Node>& away = cluster.evidence.head.out_of_service;
  const std::size_t all = cluster.job.listed.size() + away.size();
  Strings lost;
  for (const Node& node : away)
    if (!condition_of(node).is_in_reserve) lost.push_back(node.hostname);
  if (standards.max_down.empty() || lost.empty()) return;

  const double limit = std::stod(standards.max_down);
  const bool is_share = standards.max_down.ends_with("%");
  if (static_cast<double>(lost.size() * (is_share ? 100 : 1)) <=
      limit * static_cast<double>(is_share ? all : 1))
    return;
  Finding& finding =
      findings.add("policy.lost-capacity", Severity::error, {},
                   text("{} has {} of {} out of service, and --max-down allows {}", scheduler.title,
                        lost.size(), count_of(all, "node"), standards.max_down));
  finding.detail("nodes", fold_briefly(lost)).fix = fix;
  finding.spared.all = true;
}

}  // namespace cc
