// The example of docs/writing-a-check.md.
#include "ram/facts.hpp"
#include "simulation/simulation.hpp"
#include "support.hpp"
#include "verdict/judge.hpp"

namespace cc::checks::ram {

// The example is in no list of checks, so nothing else declares these.
const Check& check();
Implementations operations();

namespace {

constexpr std::int64_t gibibyte = 1 << 30;

// Four hosts with four ranks each. The first few answer with these amounts, and the rest not at all.
Snapshot snapshot_with_ram(const std::vector<std::int64_t>& available) {
  Simulation simulation(4);
  simulation.run();
  HostId host = 0;
  for (const std::int64_t amount : available)
    simulation.snapshot.evidence.results[read_ram.name][host++].facts = encode(Ram{amount, "0"});
  return simulation.snapshot;
}

std::vector<Finding> ram_findings(const Snapshot& snapshot) {
  const auto starter = make_starter(snapshot.job);
  Findings findings;
  check().judge(Cluster(snapshot, *starter), findings);
  return findings.list;
}

TEST_CASE("example check: hosts that are short of memory share one warning") {
  const auto findings = ram_findings(snapshot_with_ram({gibibyte, gibibyte / 2, gibibyte, gibibyte / 4}));
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].code == "ram.too-little");
  CHECK(findings[0].severity == Severity::warning);
  CHECK(findings[0].hosts == HostIds{1, 3});
}

TEST_CASE("example check: next to no memory is an error that names the host") {
  const Snapshot snapshot = snapshot_with_ram({gibibyte, 0});
  const auto findings = ram_findings(snapshot);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].severity == Severity::error);
  CHECK(findings[0].trial.bearing == Bearing::cause);
  CHECK(message_of(snapshot.job, findings[0]) ==
        "less than 16 MiB of memory is available for each rank on node00001");
}

TEST_CASE("example check: enough memory and missing facts make no finding") {
  CHECK(ram_findings(snapshot_with_ram({gibibyte, gibibyte})).empty());
}

TEST_CASE("example check: the finding is folded into one about too many ranks") {
  const Snapshot snapshot = snapshot_with_ram({gibibyte, 0});
  auto findings = ram_findings(snapshot);
  Finding cause{"mpi.more-ranks-than-cores", Severity::warning, {1}, "more ranks than cores"};
  cause.links.explains = {Cause::too_many_ranks};
  findings.push_back(cause);
  const auto starter = make_starter(snapshot.job);
  const Cluster cluster(snapshot, *starter);
  const Config config;
  const Policy policy{config};
  Case verdict{cluster, policy};
  verdict.outcome.findings = findings;
  fold_consequences(verdict);
  findings = verdict.outcome.findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].code == cause.code);
  CHECK(findings[0].severity == Severity::error);
  CHECK(findings[0].details.at(0).label == "hence");
}

TEST_CASE("example check: it asks once, and offers the overcommit policy for comparison") {
  const Snapshot snapshot = snapshot_with_ram({gibibyte});
  const auto starter = make_starter(snapshot.job);
  const Cluster cluster(snapshot, *starter);
  CHECK(check().plan(cluster, 0).at(0).hosts == HostIds{0, 1, 2, 3});
  CHECK(check().plan(cluster, 1).empty());
  CHECK(check().attributes(cluster, 0).at(0).trait->code == "ram.overcommit-mismatch");
  CHECK(check().attributes(cluster, 0).at(0).value == "0");
  CHECK(check().attributes(cluster, 1).empty());
}

TEST_CASE("example check: it says what the hosts share") {
  const Snapshot snapshot = snapshot_with_ram({gibibyte, gibibyte});
  const auto starter = make_starter(snapshot.job);
  Findings findings;
  check().judge(Cluster(snapshot, *starter), findings);
  CHECK(findings.found == "overcommit policy 0");
}

TEST_CASE("example check: old facts in KiB are read as bytes") {
  Snapshot snapshot = snapshot_with_ram({});
  snapshot.evidence.results[read_ram.name][head_id].facts =
      encode(Ram{.overcommit = "0", .available_kib = gibibyte / 1024});
  CHECK(snapshot.evidence.facts(read_ram, head_id)->available == gibibyte);
}

TEST_CASE("example check: the operation reads the kernel's files") {
  const Tree tree{{"/proc/meminfo", "MemTotal:      4096 kB\nMemAvailable:  2048 kB\n"},
                  {"/proc/sys/vm/overcommit_memory", "2\n"}};
  OperationContext context;
  const auto facts = decode<Ram>(operations().at(0).run(encode(RootArguments{tree.path}), context));
  CHECK(facts.available == 2048 * 1024);
  CHECK(facts.overcommit == "2");
}

}  // namespace
}  // namespace cc::checks::ram
