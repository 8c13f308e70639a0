// What the trial launches inside an image showed, one for each MPI.
#include "trial/overview.hpp"
#include "trial/record/image_trial.hpp"

namespace cc::checks::trial {
namespace {

Finding failure_of(const ImageTrial& trial) {
  Finding finding{"trial.failed", Severity::error, {head_id}, trial.account};
  finding.detail("MPI", trial.mpi);
  for (const auto& [label, content] : trial.details) finding.detail(label, content);
  finding.fix = trial.fix;
  finding.subject = trial.subject;
  finding.trial.doubt = trial.doubt;
  finding.links.follows = {Cause::broken_system};
  if (trial.has_known_fault) finding.links.follows.push_back(Cause::broken_mpi);
  return finding;
}

std::string account_of(std::size_t passed, std::size_t failed) {
  if (failed > 0)
    return text("the trial launch failed with {} of {}", failed, count_of(passed + failed, "MPI"));
  return text("a trial launch of {} ranks passed with {}", ranks_in_image, count_of(passed, "MPI"));
}

}  // namespace

std::vector<TrialResult> judge_image_trials(const Cluster& cluster, Findings& findings) {
  if (cluster.options.image_trial_timeout_ms == 0) {
    findings.skipped = "there is no --trial";
    return {};
  }
  std::size_t asked = 0, passed = 0;
  std::vector<Finding> failures;
  std::optional<std::string> first_obstacle;
  for (; cluster.evidence.result(result_key(image_trial_operation.name, std::to_string(asked)), head_id) !=
         nullptr;
       ++asked) {
    const ImageTrial* trial = cluster.facts(image_trial_operation, head_id, std::to_string(asked));
    if (trial == nullptr) continue;
    if (trial->ending == TrialEnding::passed) {
      ++passed;
    } else if (trial->ending == TrialEnding::failed) {
      failures.push_back(failure_of(*trial));
      if (!trial->doubt.empty()) findings.incomplete = "a failed trial may not be what a user would get";
    } else {
      findings.unseen.push_back(text("{} was not launched: {}.", trial->mpi, trial->account));
      if (!first_obstacle) first_obstacle = trial->account.plain();
    }
  }
  if (first_obstacle) findings.incomplete = "no trial was made: " + *first_obstacle;
  TrialResult summary;
  if (passed + failures.size() == 0) {
    summary.account = asked == 0 ? "no MPI with a known launcher was found" : "no trial could be made";
    if (asked == 0) findings.skipped = summary.account;
    return {summary};
  }
  summary.ending = failures.empty() ? TrialEnding::passed : TrialEnding::failed;
  summary.account = account_of(passed, failures.size());
  summary.ranks = ranks_in_image;
  summary.hosts = 1;
  if (failures.empty()) return {summary};
  // The verdict adds the summary's failure to the findings.
  summary.failure = failures.back();
  failures.pop_back();
  append(findings.list, failures);
  return {summary};
}

}  // namespace cc::checks::trial
