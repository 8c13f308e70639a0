// The severities and the ignored codes that the site or the command line has chosen.

#include "verdict/passes.hpp"

namespace cc {
namespace {

bool is_ignored(const Finding& finding, const Policy& policy) {
  return has(policy.ignored, finding.code) || has(policy.ignored, finding.check());
}

// Whether what follows from a silenced finding is the same fault from another side, and no fault of its own.
// A name that does not resolve is one, whatever is waived about the nameserver.
bool is_only_seen_again(Cause cause, const Finding& silenced) {
  const std::array same_fault{Cause::network,   Cause::hung_mount, Cause::stack_limit, Cause::locked_memory,
                              Cause::rdma_port, Cause::fewer_cpus, Cause::less_memory, Cause::fewer_gpus};
  return cause == Cause::login || (!silenced.waiver.empty() && has(same_fault, cause));
}

}  // namespace

void override_severities(Case& verdict) {
  const auto& severities = verdict.policy.config.severities;
  for (Finding& finding : verdict.outcome.findings) {
    if (!severities.contains(finding.code)) continue;
    finding.severity = severities.at(finding.code);
    finding.lets_job_run = false;  // it is now a rule of the site's
  }
}

void set_apart_silenced(Case& verdict) {
  const Policy& policy = verdict.policy;
  for (Finding& finding : verdict.outcome.findings) {
    const bool is_lowered =
        policy.config.severities.contains(finding.code) && finding.severity != Severity::error;
    if (finding.waiver.empty() && !is_lowered && !is_ignored(finding, policy)) continue;
    std::erase_if(finding.links.explains, [&](Cause cause) { return !is_only_seen_again(cause, finding); });
    finding.links.follows.clear();
    finding.trial.bearing = Bearing::none;
  }
}

void drop_ignored(Case& verdict) {
  std::erase_if(verdict.outcome.findings,
                [&](const Finding& finding) { return is_ignored(finding, verdict.policy); });
}

}  // namespace cc
