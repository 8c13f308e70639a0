// generate-snapshot HOSTS: prints the snapshot of a simulated cluster in which one host in 250 has
// hyperthreading on, and one in 500 a firewall.
#include <unistd.h>

#include "cpu/facts.hpp"
#include "simulation.hpp"

int main(int argc, char** argv) try {
  using namespace cc;
  using namespace cc::checks;
  const auto hosts = argc == 2 ? to_integer(argv[1]) : std::nullopt;
  if (!hosts || *hosts < 1 || *hosts > 60000) throw Error("usage: generate-snapshot HOSTS");
  Simulation simulation(static_cast<int>(*hosts));
  simulation.fate = [](HostId, const tcp::Dial& dial) {
    return dial.peer % 500 == 499 ? tcp::Fate::dropped : tcp::Fate::ok;
  };
  simulation.alter = [](HostId host, const std::string& operation, Value& facts) {
    if (host % 250 != 17 || operation != cpu::read_topology.name) return;
    auto topology = decode<cpu::Topology>(facts);
    topology.threads *= topology.fewest_threads_per_core = topology.most_threads_per_core = 2;
    facts = encode(topology);
  };
  simulation.run();
  return cc::write_all(STDOUT_FILENO, write_snapshot(simulation.snapshot)) ? 0 : 1;
} catch (const std::exception& error) {
  cc::write_all(STDERR_FILENO, std::string(error.what()) + "\n");
  return 2;
}
