// What happened in the trial decides the verdict, and the rules say why.
#include "verdict/judge.hpp"

namespace cc {
namespace {

bool avoided(const SuspectPaths& paths, const TrialResult& trial) {
  const auto is_suspect = [&](IpAddress address) {
    return any_in(paths.subnets, [&](const Cidr& subnet) { return subnet.holds(address); });
  };
  return !any_in(trial.addresses, is_suspect) &&
         any_in(paths.pairs, [&](const auto& pair) { return trial.pairs.contains(pair); });
}

bool is_overruled(const Job& job, const Finding& finding, const TrialResult& trial) {
  if (finding.trial.bearing == Bearing::tested_by_line) return job.has_launch_line();
  if (finding.check() == "ssh" && job.trials.front().is_flattened) return false;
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

void fold_failure(const Job& job, const Finding& failure, std::vector<Finding>& findings) {
  Finding* cause = nullptr;
  for (Finding& finding : findings)
    if (explains(job, finding, failure) && (cause == nullptr || finding.severity > cause->severity))
      cause = &finding;
  if (cause == nullptr) return findings.push_back(failure);
  if (cause->severity == Severity::error) return;
  cause->severity = failure.severity;
  cause->detail("hence", message_of(job, failure));
  append(cause->details, failure.details);
}

bool is_forecast(const Finding& finding) { return finding.trial.is_forecast; }

// The launcher has now answered for itself. A forecast of its refusal becomes the cause of that answer.
Finding explained_by_forecasts(Finding failure, std::vector<Finding>& findings) {
  const bool was_refused = failure.subject == "starting";
  for (const Finding& finding : findings) {
    if (!is_forecast(finding) || !was_refused) continue;
    failure.details.insert(failure.details.begin(), {"cause", finding.message});
    failure.fix = finding.fix;
  }
  std::erase_if(findings, is_forecast);
  return failure;
}

}  // namespace

void weigh_trial(const Job& job, const TrialResult& trial, std::vector<Finding>& findings) {
  if (trial.failure) {
    const Finding failure = explained_by_forecasts(*trial.failure, findings);
    fold_failure(job, failure, findings);
  }
  if (trial.ending == TrialEnding::passed) std::erase_if(findings, is_forecast);
  if (trial.ending != TrialEnding::passed) return;
  for (Finding& finding : findings) {
    if (finding.severity != Severity::error || !is_overruled(job, finding, trial)) continue;
    finding.severity = Severity::warning;
    finding.settings.clear();
    finding.detail("overruled", "the trial launch passed all the same, so this does not stop the job");
  }
}

}  // namespace cc
