// The launches of one run: the line as it was given, experiments if that fails for no known reason, and then
// the corrected line. The hosts' sessions stay open meanwhile.
#pragma once

#include "collect/collect.hpp"
#include "model/outcome.hpp"
#include "trial/plan/plan.hpp"

namespace cc {

// A launch line, read as if the user had typed it.
struct ReadLaunch {
  Job job;
  TrialPlan plan;
};

struct Judges {
  std::function<Outcome()> of_all;
  std::function<Outcome(const Strings& checks)> of_some;
  std::function<void(const Finding&)>
      on_failure;  // gets a failure that no rule explains, before the experiments
  std::function<ReadLaunch(const Strings& words)> read = {};  // throws Error
};

// Runs the line to its end, and records it and its results in the snapshot, under the line's name. If an
// earlier launch has that name, a number is added.
void launch_trial(TrialLine line, const TrialPlan& plan, Snapshot& snapshot,
                  const std::function<void(const Rounds&)>& run_rounds);

void try_launches(Collection& collection, Snapshot& snapshot, const TrialPlan& plan, const Judges& judges);

// A launcher's calls of a scheduler's task shell hold its variables, and must not be saved.
void forget_calls_for_tasks(Evidence& evidence);

}  // namespace cc
