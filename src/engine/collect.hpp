// Gathering evidence: logins, then each check's rounds.
#pragma once

#include "engine/registry.hpp"
#include "engine/snapshot.hpp"
#include "transport/transport.hpp"

namespace cc {

struct CollectOptions {
  Strings checks;
  SettingSources setting_sources;
  Delivery delivery;
  int fanout = 0;
  std::optional<Millis> deadline;
  std::function<void(const std::string&)> progress;  // an empty text clears the line
};

// Thrown after all probes have been ended.
struct Interrupted {
  int signal;
};

// Fills in the snapshot's checks and evidence. Signal handlers and limits are left as they were.
void collect(Snapshot& snapshot, const LauncherModel& launcher, const CollectOptions& options);

}  // namespace cc
