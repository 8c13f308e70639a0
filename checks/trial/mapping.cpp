// A launcher that refuses a line's mapping may take another, which keeps more of the line than leaving it
// out.
#include "trial/overview.hpp"

namespace cc::checks::trial {

void offer_other_mapping(const Overview& overview, Finding& failure) {
  const Cluster& cluster = overview.cluster;
  const Settings by_host = cluster.starter.remedy(Remedy::map_by_host);
  // Any other may just be misspelt.
  const bool needs_room =
      one_of(before(cluster.job.launch.mapping, ":"),
             {"slot", "hwthread", "core", "l1cache", "l2cache", "l3cache", "numa", "socket", "package"});
  if (!needs_room || by_host.empty() || !cluster.trial.inquiry.empty()) return;
  failure.settings = by_host;
  for (const TrialLine& line : cluster.trial.lines) {
    if (!has(line.setting_keys, by_host.front().key) || Overview(cluster, line).course() != Course::passed)
      continue;
    failure.message = text("the launcher cannot map the ranks by {}, and can by {}",
                           cluster.job.launch.mapping, by_host.front().arguments.back());
    failure.fix = "give the job more cores on each host";
  }
}

}  // namespace cc::checks::trial
