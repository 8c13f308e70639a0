// Gathering evidence: logins, then each check's rounds.
#pragma once

#include "checks/registry.hpp"
#include "model/snapshot.hpp"
#include "collect/transport/transport.hpp"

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

// A check that throws costs its own result, not the run. The snapshot keeps what it threw.
Tasks plan_safely(const RegisteredCheck& registered, const Cluster& cluster, int round, Snapshot& snapshot);

class Collector;

// The sessions with the hosts, which fill in a snapshot's checks and evidence. When it is closed or
// destroyed, signal handlers and limits are as they were.
class Collection {
 public:
  // Logs in, and runs the checks of the gathering phase.
  Collection(Snapshot& snapshot, const Starter& starter, const CollectOptions& options);
  ~Collection();
  // Runs the checks of a later phase. It may be repeated when the job has more for them to do.
  void run(Phase phase);
  // Throws Interrupted if a signal cut the run short.
  void close();

 private:
  std::unique_ptr<Collector> collector_;
};

}  // namespace cc
