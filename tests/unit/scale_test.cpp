// Blame and bounded work, on simulated clusters.
#include "compare/compare.hpp"
#include "cpu/facts.hpp"
#include "dns/facts.hpp"
#include "lib/base/host_range.hpp"
#include "lib/net/mesh.hpp"
#include "report/report.hpp"
#include "simulation/simulation.hpp"
#include "ssh/facts.hpp"
#include "support.hpp"
#include "system/facts.hpp"

using namespace cc;
using namespace cc::checks;

namespace {

std::string summary(Simulation& simulation, Severity least = Severity::warning) {
  Strings lines;
  for (const auto& finding : simulation.run().findings) {
    Strings numbers;
    for (const HostId host : finding.hosts) numbers.push_back(std::to_string(host));
    if (finding.severity >= least) lines.push_back(finding.code + " " + fold_hosts(numbers));
  }
  return join(lines, "; ");
}

std::string blame(int hosts, const std::function<bool(HostId, HostId)>& fails,
                  tcp::Fate how = tcp::Fate::dropped) {
  Simulation simulation(hosts);
  simulation.fate = [&](HostId from, const tcp::Dial& dial) {
    return dial.purpose != tcp::Purpose::callback && fails(from, dial.peer) &&
                   (dial.bulk || how != tcp::Fate::bulk_stalled)
               ? how
               : tcp::Fate::ok;
  };
  return summary(simulation);
}

template <class Arguments, class Facts>
std::string with_facts(Operation<Arguments, Facts> operation, const auto& change,
                       Severity least = Severity::warning) {
  Simulation simulation(4);
  simulation.alter = [&](HostId host, const std::string& name, Value& value) {
    if (name != operation.name) return;
    auto facts = decode<Facts>(value);
    change(host, facts);
    value = encode(facts);
  };
  return summary(simulation, least);
}

}  // namespace

TEST_CASE("peers are distinct, mutual and bounded") {
  for (std::size_t hosts = 1; hosts < 450; ++hosts) {
    for (const MeshMode mode : {MeshMode::sample, MeshMode::full}) {
      auto distances = peer_distances(hosts, mode);
      const std::size_t count = distances.size();
      sort_unique(distances);
      REQUIRE_EQ(distances.size(), count);
      REQUIRE(std::all_of(distances.begin(), distances.end(),
                          [&](auto one) { return one > 0 && one < hosts && has(distances, hosts - one); }));
      REQUIRE(count <= (mode == MeshMode::full ? 400 : 10));
      if (mode == MeshMode::full && hosts <= 400) REQUIRE_EQ(count, hosts - 1);
    }
  }
}

TEST_CASE("the culprit is named, not its witnesses") {
  for (const int hosts : {6, 100}) {
    CAPTURE(hosts);
    CHECK_EQ(blame(hosts, [](HostId, HostId) { return false; }), "");
    CHECK_EQ(blame(hosts, [](HostId, HostId to) { return to == 2 || to == 3; }), "tcp.blocked [2-3]");
    CHECK_EQ(blame(hosts, [](HostId from, HostId) { return from == 4; }), "tcp.blocked 4");
    CHECK_EQ(blame(hosts, [](HostId from, HostId to) { return (to == 1 || to == 4) && from != 0; }),
             "tcp.blocked [1,4]");
    CHECK_EQ(blame(hosts, [](HostId, HostId to) { return to != 0; }), text("tcp.blocked [1-{}]", hosts - 1));
    CHECK_EQ(blame(
                 hosts, [](HostId from, HostId to) { return from == 3 || to == 3; }, tcp::Fate::bulk_stalled),
             "tcp.mtu-black-hole 3");
  }
}

TEST_CASE("where the evidence cannot tell, both ends are named") {
  CHECK_EQ(blame(2, [](HostId, HostId) { return true; }), "tcp.blocked [0-1]");
  CHECK_EQ(blame(2, [](HostId, HostId to) { return to == 1; }), "tcp.blocked 1");
  for (const int hosts : {6, 100}) {
    CHECK_EQ(blame(hosts, [](HostId from, HostId to) { return from == 2 && to == 3; }), "tcp.blocked [2-3]");
    CHECK_EQ(blame(hosts, [](HostId from, HostId to) { return from * to == 12 && from + to == 7; }),
             "tcp.blocked [3-4]");
  }
}

TEST_CASE("a split is one finding with both sides, wherever it runs") {
  for (const int edge : {16, 50, 100, 180})
    CHECK_EQ(blame(201, [&](HostId from,
                            HostId to) { return from != 0 && to != 0 && (from <= edge) != (to <= edge); }),
             "tcp.partition [1-200]");
  CHECK_EQ(blame(91, [](HostId from,
                        HostId to) { return from != 0 && to != 0 && (from - 1) / 30 != (to - 1) / 30; }),
           "tcp.partition [1-90]");
}

TEST_CASE("work per host does not grow with the cluster, and the report stays short") {
  Simulation small(70, "mpich");
  Simulation large(700, "mpich");
  small.fate = large.fate = [](HostId, const tcp::Dial& dial) {
    return dial.peer % 7 == 3 ? tcp::Fate::rejected : tcp::Fate::ok;
  };
  small.run();
  const std::string report = render_text(large.snapshot.job, large.run(), {});
  CHECK(large.largest_workload < small.largest_workload * 3 / 2);
  CHECK(std::count(report.begin(), report.end(), '\n') < 24);
}

TEST_CASE("clocks are blamed on the host that stands alone") {
  using checks::system::read_clock;
  CHECK_EQ(with_facts(read_clock, [](HostId host, auto& time) { time.ms += host == 2 ? 60000 : 1500; }),
           "system.clock-offset 2");
  CHECK_EQ(with_facts(read_clock, [](HostId host, auto& time) { time.ms -= host == 0 ? 0 : 60000; }),
           "system.clock-offset 0");
}

TEST_CASE("rarer findings") {
  CHECK_EQ(with_facts(cpu::read_topology,
                      [](HostId host, auto& cpu) { cpu.architecture = host == 1 ? "aarch64" : "x86_64"; }),
           "cpu.architecture-mismatch 1");
  // Another architecture has another CPU model too, which must not hide it.
  CHECK_EQ(with_facts(cpu::read_topology,
                      [](HostId host, auto& cpu) {
                        if (host < 2) return;
                        cpu.architecture = "aarch64";
                        cpu.model = "Neoverse-V2";
                        cpu.cores *= 2;
                      }),
           "cpu.architecture-mismatch [2-3]");
  CHECK_EQ(with_facts(dns::ask_servers,
                      [](HostId host, auto& servers) {
                        if (host == 3) servers.answers[0].state = dns::ServerState::slow;
                      }),
           "dns.slow-nameserver 3");
  CHECK_EQ(with_facts(
               ssh::try_login, [](HostId, auto& login) { login.log.failure = SshFailure::stalled; },
               Severity::note),
           "ssh.peer-untested 1");
  CHECK_EQ(with_facts(
               dns::look_up,
               [](HostId, auto& found) {
                 for (auto& one : found.lookups) one.canonical = one.name == "head" ? "HEAD" : "";
               },
               Severity::note),
           "dns.other-case 0");
}

TEST_CASE("healthy oddities are notes") {
  Simulation simulation(4, "mpich");
  auto& logins = simulation.snapshot.evidence.logins;
  logins[1].log.fingerprint = logins[2].log.fingerprint;
  logins[1].small_packets = true;
  logins[3].reach = Reach::not_needed;
  simulation.snapshot.job.hosts[2].name = "Node00002";
  simulation.alter = [](HostId host, const std::string& operation, Value& value) {
    if (operation == machine_operation.name) {
      auto machine = decode<Machine>(value);
      if (host == 2) machine.hostname = "Node00002";
      if (host == 0) machine.other_addresses = {"192.0.2.1"};
      value = encode(machine);
    } else if (operation == dns::look_up.name) {
      auto found = decode<dns::Lookups>(value);
      for (auto& lookup : found.lookups)
        if (lookup.name == "Node00002" || (lookup.name == "head" && host == 0))
          lookup.addresses = {lookup.name == "head" ? "192.0.2.1" : "10.0.0.3"};
      value = encode(found);
    }
  };
  CHECK_EQ(summary(simulation, Severity::note),
           "hostname.capitals 2; dns.several-addresses 0; ssh.large-packets 1; ssh.shared-key [1-2]; "
           "probe.not-needed 3");
}

TEST_CASE("a snapshot survives saving, and one whose parts do not fit is refused") {
  Simulation simulation(3);
  simulation.run();
  const std::string saved = write_snapshot(simulation.snapshot);
  CHECK_EQ(write_snapshot(read_snapshot(saved, "s")), saved);
  simulation.snapshot.job.listed.push_back(3);
  CHECK(error_of([&] { read_snapshot(write_snapshot(simulation.snapshot), "s"); }).starts_with("s: damaged"));
}

TEST_CASE("a value that only counts when it is lower keeps its tolerance") {
  Simulation simulation(5);
  simulation.run();
  const Trait trait{.name = "x", .label = "x", .code = "x.low", .tolerance = 0.05, .only_when_lower = true};
  Column column{
      "x",    "x", Scope::hardware, {{"100", "", {0, 1}}, {"97", "", {2}}, {"90", "", {3}}, {"200", "", {4}}},
      &trait, {}};
  column.index_hosts(5);
  const auto starter = make_starter(simulation.snapshot.job);
  Findings findings;
  compare_hosts({simulation.snapshot, *starter}, {column}, {}, findings);
  REQUIRE(findings.list.size() == 1);
  CHECK(findings.list[0].hosts == HostIds{3});
}
