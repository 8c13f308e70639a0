// Writing one run's hosts into a baseline that has others too.
#pragma once

#include "compare/compare.hpp"

namespace cc {

// Throws Error unless a run of this kind can be written into that baseline.
void require_acceptable(const Snapshot& baseline, Mode mode);

// Gives the hosts that `run` has reached their new values, and keeps all others. `run` must have been judged.
// The answers to `checks_of_own_facts` are replaced too. Returns a sentence for each change.
Strings accept_run(const Snapshot& run, const Strings& checks_of_own_facts, Snapshot& baseline);

}  // namespace cc
