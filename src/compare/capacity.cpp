// Too many of a partition's nodes are out of service: all of them, or more than --max-down allows.
#include "compare/compare.hpp"

namespace cc {

void judge_capacity(const Cluster& cluster, const Standards& standards, Findings& findings) {
  for (const auto& partition : cluster.evidence.head.dead_partitions) {
    Finding& finding = findings.add("policy.lost-capacity", Severity::error, {},
                                    text("all nodes of the partition {} are down or drained", partition));
    finding.fix = "read Slurm's reasons: sinfo -R";
    finding.subject = partition;
    finding.spared.all = true;
  }
  if (cluster.job.listed.empty() && !cluster.evidence.head.dead_partitions.empty()) return;
  const std::vector<SlurmNode>& away = cluster.evidence.head.out_of_service;
  const std::size_t all = cluster.job.listed.size() + away.size();
  Strings lost;
  for (const SlurmNode& node : away)
    if (!node.is_held_in_reserve()) lost.push_back(node.hostname);
  if (standards.max_down.empty() || lost.empty()) return;

  const double limit = std::stod(standards.max_down);
  const bool is_share = standards.max_down.ends_with("%");
  if (static_cast<double>(lost.size() * (is_share ? 100 : 1)) <=
      limit * static_cast<double>(is_share ? all : 1))
    return;
  Finding& finding = findings.add("policy.lost-capacity", Severity::error, {},
                                  text("Slurm has {} of {} out of service, and --max-down allows {}",
                                       lost.size(), count_of(all, "node"), standards.max_down));
  finding.detail("nodes", fold_briefly(lost)).fix = "read Slurm's reasons: sinfo -R";
  finding.spared.all = true;
}

}  // namespace cc
