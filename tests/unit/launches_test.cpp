#include "trial/drive/launches.hpp"

#include "simulation/simulation.hpp"
#include "support.hpp"
#include "trial/facts.hpp"
#include "trial/results.hpp"
#include "verdict/judge.hpp"

using namespace cc;

namespace {

// Each host runs one rank. That of node00002 crashes, in any launch that includes it.
std::optional<Value> answer_as_launched(const TrialLine& line, HostId host, const Task& task) {
  using namespace checks::trial;
  if (task.operation == prepare.name) return encode(Place{"/tmp/trial", ""});
  if (task.operation != watch.name) return std::nullopt;
  Progress progress;
  progress.surroundings.resize(1);
  Rank& rank = progress.ranks.emplace_back();
  rank.announced_size = static_cast<int>(line.hosts.size());
  rank.stage = host == 2 ? RankStage::loading : RankStage::done;
  rank.crashed = rank.died = host == 2;
  return encode(progress);
}

}  // namespace

TEST_CASE("a run makes several launches, and a saved run has each of them") {
  Simulation simulation(4);
  simulation.run();
  Snapshot& snapshot = simulation.snapshot;
  simulation.respond = [&](HostId host, const Task& task) {
    return answer_as_launched(snapshot.trial.lines.back(), host, task);
  };
  const auto starter = make_starter(snapshot.job);
  const auto launch_on = [&](const HostIds& hosts, const char* name) {
    launch_trial({.cure = "", .obstacle = "", .hosts = hosts, .name = name}, {}, snapshot,
                 [&](const Rounds& rounds) { simulation.perform_rounds(rounds.plan); });
    return checks::trial::result_of(Cluster(snapshot, *starter), snapshot.trial.lines.back()).ending;
  };
  using enum TrialEnding;
  const std::vector endings{launch_on({0, 1, 2, 3}, "given"), launch_on({0, 1}, "half"),
                            launch_on({0, 2}, "half"), launch_on({0, 1, 3}, "half")};
  CHECK(endings == std::vector{failed, passed, failed, passed});

  Snapshot saved = read_snapshot(write_snapshot(snapshot), "saved");
  const Outcome outcome = judge(saved, *starter, {"trial"}, {}, {Config{}});
  REQUIRE(outcome.trials.size() == endings.size());
  for (std::size_t index = 0; index < endings.size(); ++index)
    CHECK(outcome.trials[index].ending == endings[index]);
  REQUIRE(outcome.findings.size() == 1);
  CHECK((outcome.findings[0].code == "trial.failed" && outcome.findings[0].hosts == HostIds{2}));
}
