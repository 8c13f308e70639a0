#include "../simulation/simulation.hpp"
#include "collect/collect.hpp"
#include "support.hpp"
#include "verdict/judge.hpp"

using namespace cc;

namespace {

class ThrowingCheck final : public Check {
 public:
  CheckInfo info() const override { return {}; }
  Tasks plan(const Cluster& /*cluster*/, int /*round*/) const override { throw Error("no such column"); }
  void judge(const Cluster& /*cluster*/, Findings& /*findings*/) const override {}
};

}  // namespace

TEST_CASE("planning: a check that throws is incomplete with its own words, and the others are judged") {
  Simulation simulation(3);
  simulation.run();
  Snapshot& snapshot = simulation.snapshot;
  const auto starter = make_starter(snapshot.job);
  const ThrowingCheck throwing;
  CHECK(plan_safely({"cpu", throwing}, Cluster(snapshot, *starter), 0, snapshot).empty());
  Variables incomplete;
  for (const CheckOutcome& check : judge(snapshot, *starter, {"cpu", "tcp"}, {}).checks)
    if (!check.incomplete.empty()) incomplete[check.name] = check.incomplete;
  CHECK(incomplete == Variables{{"cpu", "the check itself failed: no such column"}});
}
