// Planning the connections: listen, dial, and follow up around what failed.
#include "tcp/traffic.hpp"

namespace cc::checks::tcp {
namespace {

const Trait addresses{.name = "addresses",
                      .label = "addresses",
                      .scope = Scope::identity,
                      .shape = shape_of<Marked<TextKind::sorted_lines>>};

const Trait ipv6_addresses{.name = "ipv6_addresses",
                           .label = "IPv6 addresses",
                           .scope = Scope::identity,
                           .shape = shape_of<Marked<TextKind::sorted_lines>>};

// MTU faults belong to an interface, so a few peers per subnet show them.
constexpr int bulk_dials_per_subnet = 4;

class DialPlan {
 public:
  explicit DialPlan(const Traffic& traffic) : traffic_(traffic), cluster_(traffic.cluster) {}

  void add_pair(HostId from, HostId to, bool all_bulk) {
    const Ports* ports = cluster_.facts(open_listeners, to);
    if (ports == nullptr) return;
    for (const auto& [path, purpose] : traffic_.between(from, to)) {
      const int port = ports->port_for(purpose);
      // A duplicate address is judged from the address lists, since a dial could reach any of its owners.
      if (port == 0 || traffic_.duplicates.contains(path.to)) continue;
      const Cidr subnet = cluster_.machine(to).interface_with(path.to)->subnet();
      const bool bulk = all_bulk || ++bulk_dials_[{from, subnet, purpose}] <= bulk_dials_per_subnet;
      dials_[from].push_back({to, purpose, path.from, path.to, port, bulk, path.need == Need::unused});
    }
  }

  void add_callback(HostId host, IpAddress address, bool bulk) {
    const HostId parent = cluster_.parent(host);
    const Ports* ports = cluster_.facts(open_listeners, parent);
    if (ports != nullptr && ports->daemon != 0)
      dials_[host].push_back({parent, Purpose::callback, {}, address, ports->daemon, bulk, false});
  }

  // One lost packet is no ground for blame, so what failed without an answer is dialled again.
  void add_repeats(HostId host) {
    for (const Attempt* attempt : traffic_.attempts_of(host)) {
      const Ports* ports = cluster_.facts(open_listeners, attempt->peer);
      const bool may_be_chance = attempt->fate == Fate::dropped || attempt->fate == Fate::bulk_stalled ||
                                 attempt->fate == Fate::no_neighbour;
      if (!may_be_chance || ports == nullptr || !traffic_.may_need(host, *attempt)) continue;
      const int port = ports->port_for(attempt->purpose);
      dials_[host].push_back(
          {attempt->peer, attempt->purpose, attempt->from, attempt->to, port, attempt->bulk});
    }
  }

  // Where the ranks' port is blocked, the daemons' may be open.
  void add_daemons_ports(HostId host) {
    for (const Attempt* attempt : traffic_.attempts_of(host)) {
      const Ports* ports = cluster_.facts(open_listeners, attempt->peer);
      if (attempt->purpose == Purpose::ranks && !attempt->connected() && ports != nullptr &&
          ports->daemon != 0 && may_move_ranks(traffic_, attempt->peer) && traffic_.may_need(host, *attempt))
        dials_[host].push_back(
            {attempt->peer, Purpose::ephemeral_ranks, attempt->from, attempt->to, ports->daemon});
    }
  }

  Tasks tasks(const std::string& label) {
    Tasks tasks;
    for (auto& [host, dials] : dials_) {
      for (Dial& dial : dials) dial.insist = label == follow_up && !dial.quick;
      tasks.push_back(task(dial_peers, {host}, {cluster_.options.token, dials}, label));
      // Without the follow-up's result, a failure stands as it was first seen.
      tasks.back().is_optional = label == follow_up;
    }
    return tasks;
  }

 private:
  const Traffic& traffic_;
  const Cluster& cluster_;
  std::map<HostId, std::vector<Dial>> dials_;
  std::map<std::tuple<HostId, Cidr, Purpose>, int> bulk_dials_;
};

Tasks plan_listeners(const Traffic& traffic) {
  const Cluster& cluster = traffic.cluster;
  HostIds listeners = traffic.workers.size() > 1 ? traffic.workers : HostIds{};
  Groups<std::string> by_name;
  for (const HostId host : traffic.callers()) {
    listeners.push_back(cluster.parent(host));
    if (const auto name = cluster.starter.callback(cluster.parent(host)).name;
        !name.empty() && !is_address(name))
      by_name[name].push_back(host);
  }
  sort_unique(listeners);
  Tasks tasks;
  for (const HostId host : listeners)
    tasks.push_back(
        task(open_listeners, {host},
             {cluster.options.token, host, ports_for_listener(traffic, host),
              cluster.starter.callback(host).ports, cluster.machine(host).has_family(IpFamily::v6)}));
  for (const auto& [name, hosts] : by_name) tasks.push_back(task(find_parent, hosts, {name}));
  return tasks;
}

Tasks plan_dials(const Traffic& traffic) {
  DialPlan plan(traffic);
  for (std::size_t position = 0; position < traffic.workers.size(); ++position)
    for (const HostId peer : traffic.peers_of(position))
      plan.add_pair(traffic.workers[position], peer, traffic.workers.size() <= 8);
  std::map<HostId, int> bulk_callers;
  for (const HostId host : traffic.callers()) {
    const bool bulk = ++bulk_callers[traffic.cluster.parent(host)] <= bulk_dials_per_subnet ||
                      traffic.cluster.evidence.login(host).small_packets;
    if (const auto candidates = traffic.callback_addresses(host); !candidates.empty())
      plan.add_callback(host, candidates.front(), bulk);
  }
  return plan.tasks("");
}

void follow_up_suspects(const Traffic& traffic, DialPlan& plan) {
  const LinkGraph graph(traffic);
  const auto host_of = [&](int endpoint) { return graph.endpoints[endpoint].host; };
  FollowUp follow;
  for (const auto& [blame, bulk] : graph.verdicts)
    if (any_in(blame.failures, [&](std::size_t link) { return graph.links[link].need != Need::unused; }))
      follow.consider(blame, host_of);
  if (!follow.has_suspects()) return;
  const bool bulk_trouble = any_in(graph.verdicts, [](const auto& verdict) { return verdict.bulk; });
  std::set<HostPair> met;
  for (const auto& link : graph.links)
    if (link.attempt->bulk || !bulk_trouble) met.insert({host_of(link.from), host_of(link.to)});
  for (const auto& [suspect, witness] : follow.pairs(traffic.workers, met)) {
    plan.add_pair(suspect, witness, true);
    plan.add_pair(witness, suspect, true);
  }
}

Tasks plan_follow_up(const Traffic& traffic) {
  DialPlan plan(traffic);
  for (const HostId host : traffic.cluster.reached()) {
    plan.add_repeats(host);
    plan.add_daemons_ports(host);
  }
  follow_up_suspects(traffic, plan);
  // A parent's other addresses may serve the call back, or show a cure.
  for (const HostId host : traffic.callers()) {
    for (const Attempt* attempt : traffic.attempts_of(host)) {
      if (attempt->purpose != Purpose::callback || attempt->connected()) continue;
      for (const auto& interface : traffic.cluster.machine(attempt->peer).interfaces) {
        const IpAddress address = interface.primary().address;
        if (!traffic.can_call_back(host, interface.family())) continue;
        if (address != attempt->to && traffic.cluster.machine(host).interface_with(address) == nullptr)
          plan.add_callback(host, address, false);
      }
    }
  }
  return plan.tasks(follow_up);
}

std::string address_lines(const Machine& machine, IpFamily family) {
  Strings lines;
  for (const auto& interface : machine.interfaces)
    for (const auto& address : interface.addresses)
      if (interface.family() == family) lines.push_back(interface.name + " " + address.to_text());
  sort_unique(lines);
  return join(lines, "\n");
}

class TcpCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "hosts connect to each other on the networks and ports that MPI would use",
            .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 2) return {};
    const Traffic traffic(cluster);
    return round == 0 ? plan_listeners(traffic) : round == 1 ? plan_dials(traffic) : plan_follow_up(traffic);
  }

  std::vector<const Trait*> traits() const override { return {&addresses, &ipv6_addresses}; }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    return {{&addresses, address_lines(cluster.machine(host), IpFamily::v4)},
            {&ipv6_addresses, address_lines(cluster.machine(host), IpFamily::v6)}};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    judge_traffic(Traffic(cluster), findings);
  }
};

}  // namespace

const Check& check() { return instance_of<TcpCheck>; }

}  // namespace cc::checks::tcp
