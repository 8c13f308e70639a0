#include "clustercheck/rails.hpp"

namespace cc::verbs {
namespace {

// As UCX chooses: RoCE v2 before v1, and within each IPv4, then routable IPv6, then link-local.
const Gid* choose_gid(const Port& port, std::optional<int> wanted) {
  const auto merit = [&](const Gid& gid) {
    if (port.fabric != Fabric::roce) return 0;
    return (gid.routable ? 4 : 0) + (!gid.ipv4().empty() ? 2 : gid.value.starts_with("fe80") ? 0 : 1);
  };
  const Gid* best = nullptr;
  for (const Gid& gid : port.gids)
    if (wanted ? gid.index == *wanted : best == nullptr || merit(gid) > merit(*best)) best = &gid;
  return best;
}

// The first partition of which the port is a full member, else the first of which it is a limited one.
int choose_key_index(const Port& port, std::optional<int> wanted) {
  constexpr int full_member = 0x8000, partition_bits = 0x7fff;
  if (port.fabric != Fabric::infiniband) return 0;
  int limited = -1;
  for (int index = 0; index < std::ssize(port.partition_keys); ++index) {
    const int partition = port.partition_keys[index] & partition_bits;
    if (partition == 0 || (wanted && partition != (*wanted & partition_bits))) continue;
    if ((port.partition_keys[index] & full_member) != 0) return index;
    if (limited < 0) limited = index;
  }
  return wanted ? limited : std::max(limited, 0);
}

std::string network_of(const Rail& rail, const Machine& machine) {
  constexpr std::size_t subnet_prefix = 19;
  if (rail.gid == nullptr) return "";
  if (const Interface* interface = machine.interface_with(rail.gid->ipv4()))
    for (const Cidr& own : interface->addresses)
      if (own.address == rail.gid->ipv4()) return own.network().to_text();
  return rail.gid->value.substr(0, subnet_prefix) + " " + rail.port->manager;
}

std::vector<Rail> rails_of(const Cluster& cluster, HostId host, const Adapters& adapters) {
  const RdmaUse use = cluster.data_plane().rdma_use(cluster.settings(host));
  std::vector<Rail> rails;
  int fastest = 0;
  for (const Port& port : adapters.ports) {
    if (!port.is_active() || !use.takes(port.name)) continue;
    Rail& rail = rails.emplace_back(
        Rail{host, &port, choose_gid(port, use.gid_index), choose_key_index(port, use.partition_key)});
    rail.network = network_of(rail, cluster.machine(host));
    fastest = std::max(fastest, port.megabits);
  }
  // Left to itself, a library takes the fastest ports.
  const bool is_left_to_library = use.named.empty() || use.excludes;
  for (Rail& rail : rails)
    if (!cluster.data_plane().traits.rdma || (is_left_to_library && rail.port->megabits < fastest))
      rail.need = Need::possible;
  return rails;
}

bool is_same_kind(const Rail& one, const Rail& other) {
  return one.can_be_opened() && other.can_be_opened() && one.port->fabric == other.port->fabric;
}

}  // namespace

HostIds hosts_to_ask(const Cluster& cluster) {
  HostIds hosts = cluster.distinct(cluster.workers());
  const auto is_active = [&](HostId host) { return !cluster.machine(host).rdma_devices.empty(); };
  const bool is_wanted =
      cluster.job.has_launch_line() ? cluster.data_plane().traits.rdma : any_in(hosts, is_active);
  std::erase_if(hosts, [&](HostId host) {
    return !is_wanted || (!is_active(host) && !cluster.machine(host).has_rdma_port);
  });
  return hosts;
}

Rails::Rails(const Cluster& the_cluster, const Operations& the_operations)
    : cluster(the_cluster), operations(the_operations) {
  for (const HostId host : hosts_to_ask(cluster))
    if (const Adapters* adapters = cluster.facts(operations.read_adapters, host))
      by_host[host] = rails_of(cluster, host, *adapters);
}

HostIds Rails::hosts() const {
  HostIds found;
  for (const auto& [host, rails] : by_host)
    if (any_in(rails, [](const Rail& rail) { return rail.can_be_opened(); })) found.push_back(host);
  return found;
}

// Rails in one network meet first, so those that are separate by design never do. What is left may be routed,
// and meets by name. A host with no counterpart at all meets whatever there is.
std::vector<Wire> Rails::between(HostId from, HostId to) const {
  std::vector<Wire> wires;
  const auto pair_up = [&](bool by_network, bool by_name) {
    for (const Rail& own : by_host.at(from)) {
      for (const Rail& other : by_host.at(to)) {
        const bool is_taken =
            any_in(wires, [&](const Wire& wire) { return wire.from == &own || wire.to == &other; });
        const bool fits =
            (!by_network || own.network == other.network) && (!by_name || own.port->name == other.port->name);
        if (!is_taken && fits && is_same_kind(own, other)) wires.push_back({&own, &other});
      }
    }
  };
  pair_up(true, true);
  pair_up(true, false);
  pair_up(false, true);
  if (wires.empty()) pair_up(false, false);
  return wires;
}

}  // namespace cc::verbs
