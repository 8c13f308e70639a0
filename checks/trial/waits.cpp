// What the processes of a trial that hung were blocked on, as details of its finding.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

constexpr std::size_t most_waits = 3;

std::string name_of_peer(const Overview& overview, IpAddress address) {
  const HostIds owners = overview.owners_of(address);
  return owners.size() == 1 ? text("{} ({})", overview.cluster.name(owners.front()), address.to_text())
                            : address.to_text();
}

}  // namespace

void describe_waits(const Overview& overview, Finding& failure) {
  HostIds hosts = failure.hosts;
  append(hosts, without(overview.hosts, [&](HostId host) { return has(failure.hosts, host); }));
  // Hosts that wait for the same are one line. The culprits' lines come first.
  Strings order;
  Groups<std::string> alike;
  for (const HostId host : hosts) {
    const Waits* seen = overview.cluster.facts(read_waits, host, overview.line.name);
    if (seen == nullptr) continue;
    for (const Wait& wait : seen->waits) {
      if (order.size() == most_waits && !wait.peer.empty()) continue;
      const std::string words = wait.process + " " + describe_wait(wait, name_of_peer(overview, wait.peer));
      if (order.size() < most_waits) add_once(order, words);
      add_once(alike[words], host);
    }
  }
  for (const auto& words : order)
    failure.detail("blocked", text("on {}, {}", overview.cluster.names(alike[words]), words));
}

}  // namespace cc::checks::trial
