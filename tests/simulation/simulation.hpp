// A cluster of any size without hosts: the checks plan as they would, and made-up hosts answer.
#pragma once

#include "clustercheck/check.hpp"
#include "model/outcome.hpp"
#include "model/snapshot.hpp"
#include "tcp/facts.hpp"

namespace cc {

class Simulation {
 public:
  // The head and nodes 1 to hosts - 1, all listed and healthy, on one subnet.
  explicit Simulation(int hosts, const std::string& launcher = "openmpi4");

  // Change these before calling run.
  std::function<checks::tcp::Fate(HostId from, const checks::tcp::Dial&)> fate;
  std::function<void(HostId, const std::string& operation, Value& facts)> alter;
  Snapshot snapshot;

  // Gathers the evidence, and judges it under an empty policy.
  Outcome run();
  // Asks for rounds of tasks and answers them, until there are none. Returns their number.
  int perform_rounds(const std::function<Tasks(const Cluster&, int round)>& plan);

  // The most bytes of requests that any node was sent.
  std::size_t largest_workload = 0;

  // Answers a task in place of the made-up host, if it returns something.
  std::function<std::optional<Value>(HostId, const Task&)> respond;
  bool measures = false;
  std::map<std::string, int> rounds;  // that each check took

 private:
  Value answer(HostId host, const Task& task) const;
  void perform(const Task& task);

  std::vector<std::size_t> workloads_;
  std::map<std::string, Value> known_;
};

}  // namespace cc
