#include "verdict/policy.hpp"

#include <array>
#include <set>

#include "verdict/waivers.hpp"

namespace cc {
namespace {

bool is_ignored(const Finding& finding, const Policy& policy) {
  return has(policy.ignored, finding.code) || has(policy.ignored, finding.check());
}

void override_severities(const Config& config, std::vector<Finding>& findings) {
  for (auto& finding : findings)
    if (const auto changed = config.severities.find(finding.code); changed != config.severities.end())
      finding.severity = changed->second;
}

// Whether what follows from a silenced finding is the same fault from another side, and no fault of its own.
// A name that does not resolve is one, whatever is waived about the nameserver.
bool is_only_seen_again(Cause cause, const Finding& silenced) {
  const std::array same_fault{Cause::network,   Cause::hung_mount, Cause::stack_limit, Cause::locked_memory,
                              Cause::rdma_port, Cause::fewer_cpus, Cause::less_memory, Cause::fewer_gpus};
  return cause == Cause::login || (!silenced.waiver.empty() && has(same_fault, cause));
}

void set_statuses(const Job& job, Outcome& outcome) {
  // A host whose absence is waived is known to be out, and does not make the run incomplete.
  std::set<HostId> unexcused(outcome.unreached.begin(), outcome.unreached.end());
  for (const auto& finding : outcome.findings) {
    if (!finding.waiver.empty() && (finding.check() == "probe" || has(finding.links.explains, Cause::login)))
      for (const HostId host : finding.hosts) unexcused.erase(host);
    const auto named = [&](const CheckOutcome& check) { return check.name == finding.check(); };
    if (std::none_of(outcome.checks.begin(), outcome.checks.end(), named))
      outcome.checks.push_back({finding.check()});
  }
  const auto rank = [](Status status) {
    return status == Status::fail ? 3 : status == Status::incomplete ? 2 : status == Status::warn ? 1 : 0;
  };
  const auto raise = [&](Status& status, Status to) { status = rank(to) > rank(status) ? to : status; };
  for (auto& check : outcome.checks) {
    check.status = check.skipped.empty() ? Status::pass : Status::skipped;
    if (!check.incomplete.empty()) raise(check.status, Status::incomplete);
    for (const auto& finding : outcome.findings)
      if (finding.check() == check.name && finding.waiver.empty() && finding.severity != Severity::note)
        raise(check.status, finding.severity == Severity::error ? Status::fail
                            : finding.unchecked                 ? Status::incomplete
                                                                : Status::warn);
    if (check.saw_failure && outcome.count(Severity::error) > 0) check.status = Status::fail;
    check.where_run = check.status;
    if (check.incomplete.empty() && check.skipped.empty() && check.needs_hosts && !unexcused.empty()) {
      check.incomplete = text("{} of {} not checked", unexcused.size(),
                              count_of(std::max(job.listed.size(), unexcused.size()), "host"));
      raise(check.status, Status::incomplete);
    }
    check.reason = check.status == Status::skipped ? check.skipped : check.incomplete;
    raise(outcome.verdict, check.status);
  }
  if (!unexcused.empty()) raise(outcome.verdict, Status::incomplete);
  if (std::all_of(outcome.checks.begin(), outcome.checks.end(),
                  [](const auto& check) { return check.status == Status::skipped; }))
    outcome.verdict = Status::incomplete;
}

void find_cures(const Job& job, Outcome& outcome) {
  std::set<HostId> unfit(outcome.unreached.begin(), outcome.unreached.end());
  for (const auto& finding : outcome.findings) {
    if (!finding.waiver.empty() || finding.severity == Severity::note) continue;
    for (const auto& setting : finding.settings)
      if (std::none_of(outcome.suggested.begin(), outcome.suggested.end(),
                       [&](const Setting& one) { return one.key == setting.key; }))
        outcome.suggested.push_back(setting);
    if (finding.spared.all || (finding.severity != Severity::error && !outcome.reaches_threshold(finding)))
      continue;
    std::set<HostId> culprits(finding.hosts.begin(), finding.hosts.end());
    for (const HostId host : finding.spared.hosts) culprits.erase(host);
    // Where a setting cures what all hosts have, dropping them all would be no use.
    const auto fit = std::count_if(job.listed.begin(), job.listed.end(), [&](HostId host) {
      return !culprits.contains(host) && !unfit.contains(host);
    });
    if (fit > 1 || finding.settings.empty()) unfit.merge(culprits);
  }
  for (const HostId host : job.listed)
    if (unfit.contains(host)) outcome.unfit.push_back(host);
}

}  // namespace

void screen_findings(const Policy& policy, const Job& job, std::vector<Finding>& findings) {
  override_severities(policy.config, findings);
  apply_waivers(policy, job, findings);
  for (Finding& finding : findings) {
    const bool is_lowered =
        policy.config.severities.contains(finding.code) && finding.severity != Severity::error;
    if (finding.waiver.empty() && !is_lowered && !is_ignored(finding, policy)) continue;
    std::erase_if(finding.links.explains, [&](Cause cause) { return !is_only_seen_again(cause, finding); });
    finding.links.follows.clear();
    finding.trial.bearing = Bearing::none;
  }
}

void apply_policy(const Policy& policy, const Job& job, Outcome& outcome) {
  outcome.threshold = policy.threshold;
  outcome.ignored = policy.ignored;
  const std::set<const Waiver*> used = apply_waivers(policy, job, outcome.findings);
  append(outcome.findings, review_waivers(policy, job, outcome, used));
  override_severities(policy.config, outcome.findings);
  std::erase_if(outcome.findings, [&](const Finding& finding) { return is_ignored(finding, policy); });
  std::stable_sort(outcome.findings.begin(), outcome.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
  for (Finding& finding : outcome.findings) spell_out_culprits(job, finding);
  for (TrialResult& trial : outcome.trials)
    if (trial.failure) spell_out_culprits(job, *trial.failure);
  set_statuses(job, outcome);
  find_cures(job, outcome);
}

}  // namespace cc
