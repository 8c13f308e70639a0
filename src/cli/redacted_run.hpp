// A run with everything that it is judged by, under new names.
#pragma once

#include "config/options.hpp"
#include "model/snapshot.hpp"

namespace cc {

struct RedactedRun {
  Options options;
  Config config;
  Snapshot snapshot;
  std::optional<Snapshot> baseline;
  std::size_t texts_left_out = 0;
};

RedactedRun redact_run(const Options& options, const Config& config, const Snapshot& real,
                       const std::optional<Snapshot>& baseline);

}  // namespace cc
