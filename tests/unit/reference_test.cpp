// Who is blamed where hosts disagree, under each --reference.
#include "cpu/facts.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"
#include "system/facts.hpp"
#include "verdict/judge.hpp"

namespace cc {
namespace {

const Reference by_head{}, by_majority{.by_majority = true};

// The culprits of one code, on five hosts of which 2, 3 and 4 have changed facts.
template <class Arguments, class Facts, class Change>
HostIds blamed_among_five(const std::string& code, Operation<Arguments, Facts> operation, Change change,
                          const Reference& reference) {
  Simulation simulation(5);
  simulation.alter = [&](HostId host, const std::string& name, Value& value) {
    if (name != operation.name || host < 2) return;
    auto facts = decode<Facts>(value);
    change(facts);
    value = encode(facts);
  };
  simulation.run();
  Standards standards;
  standards.reference = reference;
  const auto starter = make_starter(simulation.snapshot.job);
  const Outcome outcome = judge(simulation.snapshot, *starter, {before(code, ".")}, standards, {Config{}});
  const auto found = std::ranges::find(outcome.findings, code, &Finding::code);
  return found == outcome.findings.end() ? HostIds{} : found->hosts;
}

TEST_CASE("the odd hosts follow the reference") {
  struct Row {
    const char* situation;
    std::vector<HostIds> groups;
    Reference reference;
    HostIds odd;
    bool is_toss_up = false;
  };
  const std::vector<Row> rows{{"all agree", {{0, 1}}, by_head, {}},
                              {"the head has company", {{0, 1}, {2, 3, 4}}, by_head, {2, 3, 4}},
                              {"the head stands alone", {{0}, {1, 2}, {3}}, by_head, {0, 3}},
                              {"no two agree", {{0}, {1}, {2}}, by_head, {1, 2}},
                              {"the head has no value", {{1}, {2, 3}}, by_head, {1}},
                              {"a tie without the head", {{1, 4}, {2, 3}}, by_head, {2, 3}, true},
                              {"the majority", {{0, 1}, {2, 3, 4}}, by_majority, {0, 1}},
                              {"a tie with the head", {{0, 3}, {1, 2}}, by_majority, {1, 2}},
                              {"a named host stands alone", {{0, 1, 3}, {2}}, {.host = 2}, {0, 1, 3}},
                              {"the named host has no value", {{0, 1}, {2, 3, 4}}, {.host = 5}, {2, 3, 4}}};
  for (const Row& row : rows) {
    INFO(std::string(row.situation));
    const HostComparison sides = find_odd_hosts(row.groups, row.reference);
    CHECK(sides.odd == row.odd);
    CHECK(sides.is_toss_up == row.is_toss_up);
    CHECK(has(sides.agreeing, sides.reference));
  }
}

TEST_CASE("clocks, kinds of CPU and amounts of memory blame the same hosts") {
  const auto later = [](checks::system::Time& time) { time.ms += 60000; };
  const auto other_model = [](checks::cpu::Topology& cpu) { cpu.model = "Another CPU"; };
  const auto less_memory = [](checks::system::Kernel& kernel) {
    kernel.memory_mib = kernel.memory_mib * 9 / 10;
  };
  const std::vector<std::pair<Reference, HostIds>> rows{
      {by_head, {2, 3, 4}}, {by_majority, {0, 1}}, {{.host = 1}, {2, 3, 4}}, {{.host = 3}, {0, 1}}};
  for (const auto& [reference, odd] : rows) {
    CHECK(blamed_among_five("system.clock-offset", checks::system::read_clock, later, reference) == odd);
    CHECK(blamed_among_five("cpu.model-mismatch", checks::cpu::read_topology, other_model, reference) == odd);
    CHECK(blamed_among_five("system.memory-mismatch", checks::system::read_kernel, less_memory, reference) ==
          odd);
  }
}

}  // namespace
}  // namespace cc
