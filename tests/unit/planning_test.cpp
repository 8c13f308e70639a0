#include "../simulation/simulation.hpp"
#include "collect/collect.hpp"
#include "support.hpp"
#include "verdict/judge.hpp"

using namespace cc;

TEST_CASE("planning: a check that throws is incomplete with its own words, and the others are judged") {
  Simulation simulation(3);
  simulation.run();
  Snapshot& snapshot = simulation.snapshot;
  const auto starter = make_starter(snapshot.job);
  const auto throwing = [](const Cluster&, int) -> Tasks { throw Error("no such column"); };
  CHECK(plan_safely({"cpu", throwing}, Cluster(snapshot, *starter), 0, snapshot).empty());
  Variables incomplete;
  for (const CheckOutcome& check : judge(snapshot, *starter, {"cpu", "tcp"}, {}, {Config{}}).checks)
    if (!check.incomplete.empty()) incomplete[check.name] = check.incomplete;
  CHECK(incomplete == Variables{{"cpu", "the check itself failed: no such column"}});
}
