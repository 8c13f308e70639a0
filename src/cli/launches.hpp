// The launches of one run: the line as it was given, experiments if that fails for no known reason, and then
// the corrected line. The hosts' sessions stay open meanwhile.
#pragma once

#include "collect/collect.hpp"
#include "model/outcome.hpp"

namespace cc {

struct Judges {
  std::function<Outcome()> of_all;
  std::function<Outcome(const Strings& checks)> of_some;
  std::function<void(const Finding&)>
      on_failure;  // gets a failure that no rule explains, before the experiments
};

void try_launches(Collection& collection, Snapshot& snapshot, const Starter& starter, const Judges& judges);

}  // namespace cc
