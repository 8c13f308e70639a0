#include "collect/trial_stage.hpp"

#include "checks/trial/launches.hpp"

namespace cc {

constexpr const char* trial_check = "trial";

bool TrialStage::is_selected(const Snapshot& snapshot) { return snapshot.checks.contains(trial_check); }

void TrialStage::launch(TrialLine line) {
  std::vector<TrialLine>& trials = snapshot_.evidence.trials;
  if (any_in(trials, [&](const TrialLine& earlier) { return earlier.name == line.name; }))
    line.name += text("-{}", trials.size() + 1);
  trials.push_back(line);
  run_rounds_({trial_check,
               [&](const Cluster& cluster, int) { return checks::trial::next_round_of(cluster, {line}); }});
}

TrialResult TrialStage::last_result() const {
  return checks::trial::result_of(Cluster(snapshot_, starter_), snapshot_.evidence.trials.back());
}

}  // namespace cc
