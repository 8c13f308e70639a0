// The speed check on made-up links.
#include "simulation/simulation.hpp"
#include "speed/facts.hpp"
#include "support.hpp"

using namespace cc;
using namespace cc::checks;

namespace {

struct MadeUpLinks {
  int hosts = 8;
  std::set<HostId> slow = {}, lossy = {};
  std::map<HostId, long> slow_for_stages = {};
  std::map<HostId, speed::Load> loads = {};
  int rounds = 0;

  std::string findings() {
    Simulation simulation(hosts);
    simulation.measures = true;
    simulation.snapshot.evidence.head.job_id = "41";
    simulation.respond = [&](HostId host, const Task& task) -> std::optional<Value> {
      if (task.operation == speed::open_sink.name) return encode(speed::Sink{1024});
      if (task.operation == speed::watch_load.name) return encode(loads[host]);
      if (task.operation != speed::send_streams.name) return std::nullopt;
      const auto peer = static_cast<HostId>(
          (decode<speed::StreamArguments>(task.arguments).streams.at(0).to.v4_number() & 0xffffU) - 1);
      const long stage = contains(task.key, speed::second_stage) ? 1 + std::ranges::count(task.key, '+') : 0;
      const auto is_slow = [&](HostId end) { return slow.contains(end) || stage < slow_for_stages[end]; };
      if (is_slow(host) || is_slow(peer)) return encode(speed::Streamed{{{500'000, 30, 50, 0}}});
      return encode(speed::Streamed{{{1'000'000, 30, 1000, lossy.contains(host) ? 10 : 0}}});
    };
    Strings lines;
    for (const Finding& finding : simulation.run().findings)
      if (finding.check() == "speed") lines.push_back(text("{} {}", finding.code, finding.hosts.front()));
    rounds = simulation.rounds["speed"];
    return join(lines, "; ");
  }
};

}  // namespace

TEST_CASE("the rounds of measuring do not grow with the hosts") {
  MadeUpLinks small{.hosts = 7, .slow = {0}};
  MadeUpLinks large{.hosts = 1001, .slow = {0, 500, 1000}};
  CHECK(small.findings() == "speed.slow-link 0");
  CHECK(large.findings() == "speed.slow-link 0; speed.slow-link 500; speed.slow-link 1000");
  CHECK(small.rounds == large.rounds);
}

TEST_CASE("a host is named only if it is slow again, and not for having slow partners") {
  CHECK(MadeUpLinks{.slow_for_stages = {{3, 1}}}.findings().empty());
  CHECK(MadeUpLinks{.slow = {1, 4}}.findings() == "speed.slow-link 1; speed.slow-link 4");
}

TEST_CASE("suspects that only hold each other back are cleared one after another") {
  CHECK(MadeUpLinks{.hosts = 16, .slow = {9}, .slow_for_stages = {{1, 1}, {4, 2}, {7, 3}}}.findings() ==
        "speed.slow-link 9");
}

TEST_CASE("a few packets that all reach a slow partner do not clear a lossy link") {
  CHECK(MadeUpLinks{.slow = {3}, .lossy = {2}}.findings() == "speed.slow-link 2; speed.slow-link 3");
}

TEST_CASE("a host that the scheduler has given to another job may be busy") {
  const auto busy_with = [](const std::string& job) {
    return speed::Load{6400, 0, 0, {7, "solver", 1001, 100, 0, job}, {}, {}};
  };
  CHECK(MadeUpLinks{.loads = {{2, busy_with("40")}}}.findings() == "speed.other-job 2");
  CHECK(MadeUpLinks{.loads = {{2, busy_with("41")}}}.findings() == "speed.busy-host 2");
}

TEST_CASE("in a small cluster, any slow hosts are named as long as they are at most half") {
  for (int hosts = 3; hosts <= 7; ++hosts) {
    for (unsigned choice = 1; choice < 1U << hosts; ++choice) {
      MadeUpLinks links{.hosts = hosts};
      Strings expected;
      for (HostId host = 0; host < hosts; ++host) {
        if ((choice >> host) % 2 == 0) continue;
        links.slow.insert(host);
        expected.push_back(text("speed.slow-link {}", host));
      }
      if (2 * std::ssize(expected) <= hosts) CHECK(links.findings() == join(expected, "; "));
    }
  }
}
