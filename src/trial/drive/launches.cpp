#include "trial/drive/launches.hpp"

#include "trial/drive/rounds.hpp"
#include "trial/experiments/investigation.hpp"
#include "trial/plan/trial_line.hpp"

namespace cc {
namespace {

void name_culprits_of_rules(const Outcome& so_far, TrialLine& line) {
  line.are_firewalled = true;
  for (const Finding& finding : so_far.findings) {
    if (finding.severity != Severity::error || !finding.waiver.empty() ||
        finding.trial.bearing == Bearing::none)
      continue;
    append(line.named_culprits, finding.hosts);
    if (finding.spared.all) append(line.named_culprits, finding.links.affected);
    line.are_firewalled &= finding.code == "tcp.blocked" && finding.trial.bearing == Bearing::cause;
  }
  sort_unique(line.named_culprits);
  line.are_firewalled &= !line.named_culprits.empty();
}

// The trial's failure, if it is still a finding that no rule explains and no waiver covers.
const Finding* unexplained_failure(const Outcome& outcome) {
  for (const Finding& finding : outcome.findings)
    if (finding.code == "trial.failed" && finding.waiver.empty()) return &finding;
  return nullptr;
}

}  // namespace

void launch_trial(TrialLine line, const TrialPlan& plan, Snapshot& snapshot,
                  const std::function<void(const Rounds&)>& run_rounds) {
  std::vector<TrialLine>& trials = snapshot.trial.lines;
  if (any_in(trials, [&](const TrialLine& earlier) { return earlier.name == line.name; }))
    line.name += text("-{}", trials.size() + 1);
  trials.push_back(line);
  run_rounds(
      {"trial", [&](const Cluster& cluster, int) { return trial::next_round_of(cluster, plan, {line}); }});
}

void try_launches(Collection& collection, Snapshot& snapshot, const TrialPlan& plan, const Judges& judges) {
  const auto launch = [&](const TrialLine& line) {
    launch_trial(line, plan, snapshot, [&](const Rounds& rounds) { collection.run_afterwards({rounds}); });
  };
  TrialLine given = given_line(plan, snapshot.job);
  name_culprits_of_rules(judges.of_all(), given);
  launch(given);
  Outcome outcome = judges.of_all();
  // When a corrected line fails, the checks may have another cure to offer.
  const auto try_cures = [&] {
    constexpr int most_cures = 5;
    for (int cures = 0; cures < most_cures; ++cures) {
      if (!outcome.cure || outcome.trials.empty() || outcome.correction_trial) return;
      launch(corrected_trial_line(plan, snapshot.job, *outcome.cure));
      outcome = judges.of_all();
    }
  };
  // The cures for a container's options name their cause, and so may spare the experiments.
  if (outcome.cure && !runtime_change_in(outcome.cure->settings).empty()) try_cures();
  if (const Finding* failure = unexplained_failure(outcome)) {
    // Its culprits are only a guess so far.
    judges.on_failure({failure->code, failure->severity, {head_id}, outcome.trials.front().account});
    investigate(*failure, snapshot, plan, std::bind_front(&Collection::try_afterwards, &collection));
    const InquiryEnding ending = snapshot.trial.inquiry.ending;
    if (ending == InquiryEnding::interrupted || ending == InquiryEnding::past_deadline) return;
    outcome = judges.of_all();
  }
  try_cures();
}

}  // namespace cc
