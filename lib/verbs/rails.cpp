#include "lib/verbs/rails.hpp"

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

// The first partition of which the port is a full member, else the first of which it is a limited member.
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
  for (Rail& rail : rails) rail.is_preferred = !is_left_to_library || rail.port->megabits == fastest;
  const bool has_choice = std::ranges::count(rails, true, &Rail::is_preferred) > 1 && !use.spreads;
  for (Rail& rail : rails)
    if (!cluster.data_plane().traits.rdma || !rail.is_preferred || has_choice) rail.need = Need::possible;
  return rails;
}

bool is_same_kind(const Rail& one, const Rail& other) {
  return one.can_be_opened() && other.can_be_opened() && one.port->fabric == other.port->fabric;
}

}  // namespace

HostIds hosts_to_ask(const Cluster& cluster) {
  HostIds hosts = cluster.distinct(cluster.workers());
  if (cluster.job.has_launch_line()) return cluster.data_plane().traits.rdma ? hosts : HostIds{};
  const auto is_active = [&](HostId host) { return !cluster.machine(host).rdma_devices.empty(); };
  if (!any_in(hosts, is_active)) return {};
  std::erase_if(hosts, [&](HostId host) { return !is_active(host) && !cluster.machine(host).has_rdma_port; });
  return hosts;
}

Rails::Rails(const Cluster& the_cluster, const Operations& the_operations)
    : cluster(the_cluster), operations(the_operations) {
  for (const HostId host : hosts_to_ask(cluster))
    if (const Adapters* adapters = cluster.facts(operations.read_adapters, host))
      by_host[host] = rails_of(cluster, host, *adapters);
  for (const auto& [host, rails] : by_host)
    for (const Rail& rail : rails) members_[rail.network].insert(host);
}

HostIds Rails::hosts() const {
  HostIds found;
  for (const auto& [host, rails] : by_host)
    if (any_in(rails, [](const Rail& rail) { return rail.can_be_opened(); })) found.push_back(host);
  return found;
}

// If two hosts already share a network, and each of these rails has peers on its own network, the rails'
// networks are taken to be separate by design.
bool Rails::may_be_routed(const Rail& one, const Rail& other, bool hosts_share_a_network) const {
  const bool has_same_family =
      one.gid->routable == other.gid->routable && one.gid->ipv4().empty() == other.gid->ipv4().empty();
  const bool is_separate_by_design =
      hosts_share_a_network && members_.at(one.network).size() > 1 && members_.at(other.network).size() > 1;
  return has_same_family && !is_separate_by_design;
}

// Rails in the same network are paired first, so networks that are separate by design are never crossed. The
// remaining rails may be routed, and are paired by port name. If that gives no pair at all, any rails of the
// same kind are paired.
std::vector<Wire> Rails::between(HostId from, HostId to) const {
  std::vector<Wire> wires;
  const auto pair_up = [&](const auto& fits) {
    for (const Rail& own : by_host.at(from)) {
      for (const Rail& other : by_host.at(to)) {
        const bool is_taken =
            any_in(wires, [&](const Wire& wire) { return wire.from == &own || wire.to == &other; });
        if (!is_taken && is_same_kind(own, other) && fits(own, other)) wires.push_back({&own, &other});
      }
    }
  };
  const auto same_network = [](const Rail& own, const Rail& other) { return own.network == other.network; };
  const auto same_name = [](const Rail& own, const Rail& other) {
    return own.port->name == other.port->name;
  };
  pair_up(
      [&](const Rail& own, const Rail& other) { return same_network(own, other) && same_name(own, other); });
  pair_up(same_network);
  const bool share_a_network = !wires.empty();
  pair_up([&](const Rail& own, const Rail& other) {
    return same_name(own, other) && may_be_routed(own, other, share_a_network);
  });
  if (wires.empty()) pair_up([](const Rail&, const Rail&) { return true; });
  return wires;
}

}  // namespace cc::verbs
