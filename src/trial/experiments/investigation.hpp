// The stage of the pipeline that changes one thing at a time, after a trial whose failure no rule explains.
#pragma once

#include "trial/experiments/laboratory.hpp"

namespace cc {

// Fills in the snapshot's inquiry. `failure` is the finding so far, whose culprits are only a guess.
void investigate(const Finding& failure, Snapshot& snapshot, const TrialPlan& plan, RunCutShort run_rounds);

// The hosts' raw answers may hold secrets, and the inquiry has all that is needed of them.
void forget_answers_to_experiments(Evidence& evidence);

}  // namespace cc
