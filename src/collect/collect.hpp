// Gathering evidence: logins, then each check's rounds.
#pragma once

#include "checks/registry.hpp"
#include "collect/transport/transport.hpp"
#include "model/snapshot.hpp"

namespace cc {

struct CollectOptions {
  Strings checks;
  SettingSources setting_sources;
  Delivery delivery;
  int fanout = 0;
  std::optional<Millis> deadline;
  std::function<void(const std::string&)> progress;  // an empty text clears the line
  // Called, while `progress` is, when checks have finished or logins have ended. Gets all the finished
  // checks.
  std::function<void(const Strings&)> on_news;
};

// All that there are, as the head's own probe has them.
Implementations all_operations();

// Thrown after all probes have been ended.
struct Interrupted {
  int signal;
};

// The rounds of one check, or of one trial launch.
struct Rounds {
  std::string check;
  std::function<Tasks(const Cluster&, int round)> plan;  // as Check::plan
  bool must_finish = true;    // the check is incomplete if the deadline cuts these rounds short
  std::string activity = {};  // for a terminal, in place of the check's name
};

// Plans one round. If the check throws, the snapshot records the error and the other checks go on.
Tasks plan_safely(const Rounds& rounds, const Cluster& cluster, int round, Snapshot& snapshot);

class Collector;

// The sessions with the hosts, which fill in a snapshot's checks and evidence. When it is closed or
// destroyed, signal handlers and limits are as they were.
class Collection {
 public:
  // Logs in, and runs the checks: first the gathering phase, and then the measuring phase.
  Collection(Snapshot& snapshot, const Starter& starter, const CollectOptions& options);
  ~Collection();

  // Ends what earlier rounds left running on the hosts, and then runs these rounds.
  void run_afterwards(const std::vector<Rounds>& more);
  // The same with the gathering rounds of these checks, whose earlier results are replaced.
  void check_again(const Strings& checks);
  // The same for rounds that may be cut short, even by a signal. Says what did so.
  enum class Cut { none, deadline, signal };
  Cut try_afterwards(const Rounds& more);
  // Throws Interrupted if a signal cut the run short.
  void close();

 private:
  std::unique_ptr<Collector> collector_;
};

}  // namespace cc
