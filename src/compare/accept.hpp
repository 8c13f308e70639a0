// Writing one run's hosts into a baseline that has others too.
#pragma once

#include "compare/compare.hpp"

namespace cc {

// Throws Error unless a run of this kind can be written into that baseline.
void require_acceptable(const Snapshot& baseline, Mode mode);

// What of a run may go into the baseline.
struct Offer {
  std::set<HostId> refused;     // these keep their entries
  Strings checks_of_own_facts;  // their answers are replaced too
  // Whether the host would have shown an attribute of this name if it still had it.
  std::function<bool(HostId, const std::string&)> would_show;
};

// Gives the hosts that `run` has reached their new values, and keeps all others. `run` must have been judged.
// Returns a sentence for each change, or nothing if no host was taken.
Strings accept_run(const Snapshot& run, const Offer& offer, Snapshot& baseline);

}  // namespace cc
