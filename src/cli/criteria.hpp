// What a run is judged by, and judging by it.
#pragma once

#include "config/options.hpp"
#include "model/outcome.hpp"
#include "model/snapshot.hpp"

namespace cc {

struct Criteria {
  const Options& options;
  const Config& config;
  std::optional<Snapshot> baseline = {};
  SiteChecks site_checks = {};
  // The snapshot is a file, judged for its own hosts and launcher, so it should be whole.
  bool is_as_saved = false;
};

Snapshot load_snapshot(const std::string& path);
// Damaged inputs are refused before any host is contacted.
Criteria load_criteria(const Options& options, const Config& config);
// Notes in the snapshot what the checks must know of the configuration to plan their tasks.
void note_site_rules(const Criteria& criteria, Snapshot& snapshot);

Outcome evaluate(Snapshot& snapshot, const Starter& starter, const Criteria& criteria);
// A look at the run so far. Whatever needs all the facts, such as a baseline, is left out.
Outcome evaluate_some(const Strings& checks, Snapshot& snapshot, const Starter& starter,
                      const Criteria& criteria);

}  // namespace cc
