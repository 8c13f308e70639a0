// The stage of the pipeline that makes trial launches, one after another, while the hosts' sessions are open.
#pragma once

#include "collect/collect.hpp"

namespace cc {

class TrialStage {
 public:
  using RunRounds = std::function<void(const Rounds&)>;
  TrialStage(Snapshot& snapshot, const Starter& starter, RunRounds run_rounds)
      : snapshot_(snapshot), starter_(starter), run_rounds_(std::move(run_rounds)) {}

  static bool is_selected(const Snapshot& snapshot);
  // Runs the line to its end, and records it and its results in the snapshot, under the line's name. If an
  // earlier launch has that name, a number is added.
  void launch(TrialLine line);
  // Of the latest launch, for a caller that chooses the next launch by it.
  TrialResult last_result() const;

 private:
  Snapshot& snapshot_;
  const Starter& starter_;
  RunRounds run_rounds_;
};

}  // namespace cc
