
#include "verdict/passes.hpp"

namespace cc {
namespace {

constexpr std::array passes{
    // First, so that a note which another check has made needless explains nothing and uses no waiver.
    drop_settled_notes,
    // Before folding, where a cause takes the severity of its worst effect.
    lower_doubted_errors,
    // Before the waivers, so that they cover the trial's failure like any other finding.
    add_trial_failure,
    // Before folding and the trial, which go by the severities that the site has chosen.
    override_severities,
    // Once all findings about hosts are there, and before any is hidden inside another.
    apply_waivers,
    // After the waivers, and before a gap is folded into the fault that caused it.
    count_unexcused_gaps,
    // After the waivers, and before the links are followed.
    set_apart_silenced,
    // Before the trial is weighed, since a cause takes on the bearing of its effects.
    fold_consequences,
    // After folding, so that the failure goes to the root cause.
    weigh_failed_trial,
    // After folding, so that no effect raises an overruled error again.
    weigh_passed_trial,
    // After folding, for the same reasons as the two passes for the trial.
    weigh_running_job,
    // After the trial, which may have removed the only finding that a waiver matched.
    review_waivers,
    // Again, since folding and the trial change severities, and the site has the last word.
    override_severities,
    // After the review, so that a waiver of an ignored finding is not called unused.
    drop_ignored,
    // Once the severities are final, and before the cure, where the worst finding's setting wins.
    put_worst_first,
    // Once no pass moves a host any more.
    name_culprits,
    // From the findings that are left.
    choose_cure,
    // After the cure is chosen, since the trial of a cure is known by the cure's digest.
    offer_cure,
    // Once it is known which cures stand.
    weigh_exclusion,
    // Last, since they sum up the findings.
    set_statuses,
};

// Why the real job may run although the finding says otherwise, or "".
std::string doubt_about(const Finding& finding, const Case& verdict) {
  const Launch& launch = verdict.job.launch;
  Strings unread = launch.unknown_options;
  append(unread, launch.unread_options);
  if (launch.launcher_is_unknown) unread.push_back(launch.launcher_word());
  const Testing& trial = finding.trial;
  if (!unread.empty() && (trial.bearing > Bearing::cause || trial.depends_on_environment))
    return "the rules do not follow " + join(unread, " and ");
  if (!verdict.hidden_by.empty() && trial.depends_on_environment)
    return verdict.hidden_by + " may give the ranks other settings";
  return trial.doubt;
}

// The failures of the trials are quoted in reports, so they are treated like the findings.
void for_each_finding_and_failure(Outcome& outcome, const std::function<void(Finding&)>& change) {
  for (Finding& finding : outcome.findings) change(finding);
  for (TrialResult& trial : outcome.trials)
    if (trial.failure) change(*trial.failure);
}

}  // namespace

void run_passes(Case& verdict) {
  for (const auto pass : passes) pass(verdict);
}

void drop_settled_notes(Case& verdict) {
  std::erase_if(verdict.outcome.findings, [&](const Finding& finding) {
    return any_in(finding.links.follows, [&](Cause cause) { return has(verdict.settled, cause); });
  });
}

void lower_doubted_errors(Case& verdict) {
  for_each_finding_and_failure(verdict.outcome, [&](Finding& finding) {
    const std::string doubt = finding.severity == Severity::error ? doubt_about(finding, verdict) : "";
    if (!doubt.empty()) finding.lower_to_warning(doubt + "; the real job may run");
  });
}

void put_worst_first(Case& verdict) {
  std::vector<Finding>& findings = verdict.outcome.findings;
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.severity > b.severity; });
}

void name_culprits(Case& verdict) {
  for_each_finding_and_failure(verdict.outcome,
                               [&](Finding& finding) { spell_out_culprits(verdict.job, finding); });
}

}  // namespace cc
