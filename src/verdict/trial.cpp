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

// A forecast that the launcher would refuse the line becomes the cause of its refusal. Its cure is tried
// before any experiment is made.
void explain_by_forecasts(const Cluster& cluster, const std::vector<Finding>& forecasts, Finding& failure) {
  Strings fixes;
  Settings settings;
  for (const Finding& forecast : forecasts) {
    failure.details.insert(failure.details.begin(), {"cause", message_of(cluster.job, forecast)});
    fixes.push_back(forecast.fix);
    append(settings, forecast.settings);
  }
  failure.fix = join(fixes, "\n");
  if (settings.empty()) return;
  // What the experiments would leave out must not take the place of its translation.
  for (const Setting& found : cluster.trial.inquiry.empty() ? Settings{} : failure.settings)
    if (!any_in(settings, [&](const Setting& one) { return one.dropped_words == found.dropped_words; }))
      settings.push_back(found);
  failure.settings = settings;
  failure.hosts = forecasts.front().hosts;
  failure.spared = forecasts.front().spared;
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
  const std::vector<Finding> forecasts = without(findings, std::not_fn(is_forecast));
  std::erase_if(findings, is_forecast);
  const bool was_forecast = trial->failed_while_starting && !forecasts.empty();
  for (Finding& finding : findings)
    if (was_forecast && is_the_failure(finding)) explain_by_forecasts(verdict.cluster, forecasts, finding);
  // A launch that was refused, or is still in the scheduler's queue, has met none of the other faults.
  Finding* cause =
      was_forecast || failure.code == "trial.step-waits" ? nullptr : cause_of(verdict.job, failure, findings);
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
