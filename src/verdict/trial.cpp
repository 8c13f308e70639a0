// What happened in the trial decides the verdict, and the rules say why.
#include "verdict/passes.hpp"

namespace cc {
namespace {

bool avoided(const SuspectPaths& paths, const TrialResult& trial) {
  const auto is_suspect = [&](IpAddress address) {
    return any_in(paths.subnets, [&](const Cidr& subnet) { return subnet.holds(address); });
  };
  return !any_in(trial.addresses, is_suspect) &&
         any_in(paths.pairs, [&](const auto& pair) { return trial.pairs.contains(pair); });
}

bool is_overruled(const Cluster& cluster, const Finding& finding, const TrialResult& trial) {
  if (finding.trial.bearing == Bearing::tested_by_line) return cluster.job.has_launch_line();
  if (finding.check() == "ssh" && trial.was_flattened) return false;
  return trial.exchanged_messages &&
         (finding.trial.bearing == Bearing::tested_by_traffic || avoided(finding.trial.suspect_paths, trial));
}

bool explains(const Job& job, const Finding& finding, const Finding& failure) {
  if (finding.trial.bearing == Bearing::none || finding.severity == Severity::note) return false;
  // A trial without a launch line has its own list, with one rank on each host.
  if (finding.trial.bearing == Bearing::tested_by_line && !job.has_launch_line()) return false;
  // A warning is only a suspicion, which the trial's own evidence must not contradict.
  return finding.severity == Severity::error || failure.spared.all || any_in(failure.hosts, [&](HostId host) {
           return has(finding.hosts, host) || has(finding.seen_from, host);
         });
}

// The worst of the findings that explain the failure, or null.
Finding* cause_of(const Job& job, const Finding& failure, std::vector<Finding>& findings) {
  Finding* cause = nullptr;
  for (Finding& finding : findings)
    if (explains(job, finding, failure) && (cause == nullptr || finding.severity > cause->severity))
      cause = &finding;
  return cause;
}

bool is_forecast(const Finding& finding) { return finding.trial.is_forecast; }

// A forecast that the launcher would refuse the line becomes the cause of its refusal.
void explain_by_forecasts(const std::vector<Finding>& findings, Finding& failure) {
  for (const Finding& finding : findings) {
    if (!is_forecast(finding)) continue;
    failure.details.insert(failure.details.begin(), {"cause", finding.message});
    failure.fix = finding.fix;
  }
}

// Of the line as it was given; null if it ended otherwise.
const TrialResult* trial_that(TrialEnding ended, const Outcome& outcome) {
  return !outcome.trials.empty() && outcome.trials.front().ending == ended ? &outcome.trials.front()
                                                                           : nullptr;
}

}  // namespace

void add_trial_failure(Case& verdict) {
  if (const TrialResult* trial = trial_that(TrialEnding::failed, verdict.outcome))
    verdict.outcome.findings.push_back(*trial->failure);
}

void weigh_failed_trial(Case& verdict) {
  const TrialResult* trial = trial_that(TrialEnding::failed, verdict.outcome);
  if (trial == nullptr) return;
  std::vector<Finding>& findings = verdict.outcome.findings;
  // What the trial shows about other findings holds whatever policy says about the failure itself.
  Finding failure = *trial->failure;
  const auto is_the_failure = [&](const Finding& finding) { return finding.code == failure.code; };
  if (trial->failed_while_starting) {
    explain_by_forecasts(findings, failure);
    for (Finding& finding : findings)
      if (is_the_failure(finding)) explain_by_forecasts(findings, finding);
  }
  std::erase_if(findings, is_forecast);
  // A launch that is still in the scheduler's queue has met none of the faults that the rules found.
  Finding* cause = failure.code == "trial.step-waits" ? nullptr : cause_of(verdict.job, failure, findings);
  if (cause == nullptr) {
    // What the rules found is read first.
    std::stable_partition(findings.begin(), findings.end(), std::not_fn(is_the_failure));
    return;
  }
  if (cause->severity != Severity::error) {
    cause->severity = failure.severity;
    cause->detail("hence", message_of(verdict.job, failure));
    append(cause->details, failure.details);
  }
  std::erase_if(findings, is_the_failure);
}

void weigh_passed_trial(Case& verdict) {
  const TrialResult* trial = trial_that(TrialEnding::passed, verdict.outcome);
  if (trial == nullptr) return;
  std::erase_if(verdict.outcome.findings, is_forecast);
  for (Finding& finding : verdict.outcome.findings) {
    // The rules have only guessed at what a site's launcher script does, and the trial has run the script.
    if (verdict.job.launch.launcher_is_unknown && finding.trial.bearing == Bearing::tested_by_line) {
      finding.severity = Severity::note;
      finding.settings.clear();
    }
    if (finding.severity != Severity::error || !is_overruled(verdict.cluster, finding, *trial)) continue;
    finding.severity = Severity::warning;
    finding.settings.clear();
    finding.detail("overruled", "the trial launch passed all the same, so this does not stop the job");
  }
}

}  // namespace cc
