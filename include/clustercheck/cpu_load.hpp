// Ranks and threads that share a CPU spin while they wait for each other. The rules are the same for a trial
// launch and for a job that is running.
#pragma once

#include "clustercheck/finding.hpp"

namespace cc {

struct HostLoad {
  // Ranks that are bound to the same CPUs.
  struct Binding {
    std::set<std::string> cpus;  // empty if only their number is known
    std::int64_t size = 0, ranks = 0, threads = 0;
  };
  std::map<std::string, Binding> bindings;
  std::int64_t cpus = 0;  // that the job may use
  std::int64_t ranks = 0, threads = 0;
  bool lacks_thread_count = false, knows_cpus = true;

  // Takes a list such as "0-3,8". For "", the rank gets a binding of its own.
  Binding& binding_for(const std::string& list);
  void add_rank(Binding& binding, std::int64_t its_threads);
  // Takes the number of CPUs that a scheduler has given to the job, or 0.
  void keep_to(int given);
  std::int64_t cpus_in_use() const;
};

enum class Crowding { threads_over_cpus, threads_bound, ranks_bound };
enum class Tense { would, present };

// One for each way in which hosts are crowded. They have no fix yet.
std::vector<std::pair<Crowding, Finding>> warnings_about(const std::map<HostId, HostLoad>& loads,
                                                         Tense tense);

}  // namespace cc
