// Leaving a host out helps only if a like host, in the same role, is seen to be free of its fault.
#include "verdict/passes.hpp"

namespace cc {
namespace {

bool lacks_twin(const Cluster& cluster, const Finding& finding) {
  const std::set<HostId> culprits(finding.hosts.begin(), finding.hosts.end());
  return finding.spared.needs_remote_twin && !any_in(cluster.reached(), [&](HostId host) {
           return cluster.first_alias(host) != head_id && !culprits.contains(host);
         });
}

// Such an error would stop the job on any hosts.
bool outlasts_exclusion(const Finding& finding) {
  return finding.severity == Severity::error && finding.waiver.empty() && finding.spared.all &&
         !finding.lets_job_run && finding.settings.empty();
}

}  // namespace

void weigh_exclusion(Case& verdict) {
  Outcome& outcome = verdict.outcome;
  bool has_no_twin = false;
  for (Finding& finding : outcome.findings) {
    if (!outcome.counts_against_hosts(finding)) continue;
    outcome.dropping_hosts_helps |= !finding.spared.is_easily_mended;
    if (!lacks_twin(verdict.cluster, finding)) continue;
    has_no_twin = true;
    if (finding.hosts.size() > 1)
      finding.detail("alike", "no node is free of this, so look for a cause that they share");
  }
  const bool has_failed_without_them =
      outcome.cure && !outcome.cure->hostfile.empty() && outcome.is_cure_refuted;
  outcome.dropping_hosts_helps &= !has_no_twin && !has_failed_without_them;
  outcome.exclusion_cures =
      !has_no_twin && !has_failed_without_them && !any_in(outcome.findings, outlasts_exclusion);
}

}  // namespace cc
