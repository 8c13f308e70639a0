#include "cli/launches.hpp"

#include "collect/trial_stage.hpp"
#include "experiments/investigation.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

HostIds hosts_that_rules_find_cut_off(const Judges& judges) {
  HostIds hosts;
  for (const Finding& finding : judges.of_some({"tcp"}).findings)
    if (finding.severity == Severity::error && finding.waiver.empty() &&
        finding.trial.bearing != Bearing::none)
      append(hosts, finding.hosts);
  sort_unique(hosts);
  return hosts;
}

// The trial's failure, if it is still a finding that no rule explains and no waiver covers.
const Finding* unexplained_failure(const Outcome& outcome) {
  for (const Finding& finding : outcome.findings)
    if (finding.code == "trial.failed" && finding.waiver.empty()) return &finding;
  return nullptr;
}

}  // namespace

void try_launches(Collection& collection, Snapshot& snapshot, const Starter& starter, const Judges& judges) {
  TrialStage stage(snapshot, starter, [&](const Rounds& rounds) { collection.run_afterwards({rounds}); });
  TrialLine given = trial_line(snapshot.job, starter);
  given.cut_off_hosts = hosts_that_rules_find_cut_off(judges);
  stage.launch(given);
  Outcome outcome = judges.of_all();
  // When a corrected line fails, the checks may have another cure to offer.
  const auto try_cures = [&] {
    constexpr int most_cures = 5;
    for (int cures = 0; cures < most_cures; ++cures) {
      if (!outcome.cure || outcome.trials.empty() || outcome.correction_trial) return;
      stage.launch(trial_line(snapshot.job, starter, *outcome.cure));
      outcome = judges.of_all();
    }
  };
  // The cures for a container's options name their cause, and so may spare the experiments.
  if (outcome.cure && !runtime_change_in(outcome.cure->settings).empty()) try_cures();
  if (const Finding* failure = unexplained_failure(outcome)) {
    // Its culprits are only a guess so far.
    judges.on_failure({failure->code, failure->severity, {head_id}, outcome.trials.front().account});
    investigate(*failure, snapshot, starter, std::bind_front(&Collection::try_afterwards, &collection));
    const InquiryEnding ending = snapshot.evidence.inquiry.ending;
    if (ending == InquiryEnding::interrupted || ending == InquiryEnding::past_deadline) return;
    outcome = judges.of_all();
  }
  try_cures();
}

}  // namespace cc
