#include "trial/drive/launches.hpp"

#include "checks/trial/task_facts.hpp"
#include "trial/drive/review.hpp"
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

struct PlannedLine {
  TrialLine line;
  TrialPlan plan;
};

// The stand-ins have been given the commands of the line as it was given.
std::vector<Strings> changed_commands(const Launch& given, const Launch& corrected) {
  if (given.sends_program ||
      std::ranges::equal(given.programs, corrected.programs, {}, &Program::command, &Program::command))
    return {};
  std::vector<Strings> commands;
  for (const Program& program : corrected.programs) commands.push_back(program.command);
  return commands;
}

// The very words that would be offered are read, screened and judged like any other line.
PlannedLine prepare_cure(const Outcome& outcome, const TrialPlan& given, Collection& collection,
                         Snapshot& snapshot, const Judges& judges) {
  const Cure& cure = *outcome.cure;
  const Launch& launch = snapshot.job.launch;
  const Settings in_words =
      without(cure.settings, [&](const Setting& setting) { return is_left_to_trial(setting, cure); });
  ReadLaunch corrected;
  try {
    corrected = judges.read(corrected_words(launch, in_words));
  } catch (const Error& error) {
    corrected = {snapshot.job, given};
    corrected.plan.obstacle = {error.what()};
  }
  TrialLine line = corrected_trial_line(corrected.plan, snapshot.job, cure);
  line.commands = changed_commands(launch, corrected.job.launch);
  // A host vets the launch's files only once.
  const auto is_vetted = [&](const std::string& parameter) { return has(given.file_parameters, parameter); };
  if (!all_in(corrected.plan.file_parameters, is_vetted) ||
      corrected.job.launch.programs.size() != launch.programs.size())
    line.obstacle = "it has files or programs that the given line has not";
  if (line.obstacle.empty())
    line.objection = objection_to_cure(outcome, corrected.job, collection, snapshot, judges);
  return {line, corrected.plan};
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

void forget_calls_for_tasks(Evidence& evidence) {
  std::erase_if(evidence.results,
                [](const auto& entry) { return entry.first.starts_with(trial::task_operations); });
}

void try_launches(Collection& collection, Snapshot& snapshot, const TrialPlan& plan, const Judges& judges) {
  const auto launch = [&](const PlannedLine& planned) {
    launch_trial(planned.line, planned.plan, snapshot,
                 [&](const Rounds& rounds) { collection.run_afterwards({rounds}); });
  };
  TrialLine given = given_line(plan, snapshot.job);
  name_culprits_of_rules(judges.of_all(), given);
  launch({given, plan});
  Outcome outcome = judges.of_all();
  // When a corrected line fails, the checks may have another cure to offer.
  const auto try_cures = [&] {
    constexpr int most_cures = 5;
    for (int cures = 0; cures < most_cures; ++cures) {
      if (!outcome.cure || outcome.trials.empty() || outcome.correction_trial) return;
      launch(prepare_cure(outcome, plan, collection, snapshot, judges));
      outcome = judges.of_all();
    }
  };
  // A cure that the failure itself suggests names its cause, and so may spare the experiments.
  const Finding* failure = unexplained_failure(outcome);
  const bool has_own_cure = failure != nullptr && !failure->settings.empty();
  if (has_own_cure) try_cures();
  failure = has_own_cure && !outcome.corrected_line.empty() ? nullptr : unexplained_failure(outcome);
  if (failure != nullptr) {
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
