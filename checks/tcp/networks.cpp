// Networks as a whole: which of them would carry the job, and who reaches whom on each.
#include "tcp/traffic.hpp"

namespace cc::checks::tcp {
namespace {

Cidr subnet_of(const LinkGraph& graph, int endpoint) { return graph.endpoints[endpoint].interface->subnet(); }

// Whether working links within these subnets join all the workers.
bool joins_all(const Traffic& traffic, const LinkGraph& graph, const std::set<Cidr>& subnets) {
  DisjointSets sets(traffic.cluster.job.hosts.size());
  for (const auto& link : graph.links)
    if (link.attempt->fate == Fate::ok && subnets.contains(subnet_of(graph, link.from)) &&
        subnets.contains(subnet_of(graph, link.to)))
      sets.join(graph.endpoints[link.from].host, graph.endpoints[link.to].host);
  return all_in(traffic.workers,
                [&](HostId host) { return sets.find(host) == sets.find(traffic.workers.front()); });
}

// Subnets that every host is on are best; failing that, the good ones together, through routers.
std::set<Cidr> good_subnets(const Traffic& traffic, const LinkGraph& graph, IpFamily family,
                            const std::set<Cidr>& bad_subnets) {
  std::map<Cidr, std::size_t> members;
  for (const LinkGraph::Endpoint& endpoint : graph.endpoints)
    if (endpoint.interface->family() == family && !bad_subnets.contains(endpoint.interface->subnet()))
      ++members[endpoint.interface->subnet()];
  std::set<Cidr> good;
  for (const auto& [subnet, count] : members)
    if (count >= traffic.workers.size() && joins_all(traffic, graph, {subnet})) good.insert(subnet);
  if (good.empty())
    for (const auto& [subnet, count] : members) good.insert(subnet);
  return good;
}

// Whether the ranks on this host would take the other family, even on the good devices.
bool prefers_other_family(const NetworkUse& use, const NetworkChoice& choice) {
  if (use.families.front() == choice.family) return false;
  return !has(use.families, choice.family) ||
         any_in(use.machine->interfaces, [&](const Interface& interface) {
           return has(choice.good_subnets, interface.subnet()) &&
                  use.machine->interface_named(interface.name, use.families.front()) != nullptr;
         });
}

Variables variables_for(const DataPlane& plane, const NetworkChoice& choice,
                        const std::vector<NetworkUse>& uses) {
  if (!any_in(uses, [&](const NetworkUse& use) { return prefers_other_family(use, choice); }))
    return plane.cure(choice, uses);
  Variables variables = plane.family_cure(choice.family);
  const bool has_bad_setting = any_in(uses, [](const NetworkUse& use) { return !use.problem.empty(); });
  if (!variables.empty() && (!choice.bad_subnets.empty() || has_bad_setting))
    variables.merge(plane.cure(choice, uses));
  return variables;
}

// Endpoints behave alike if they are blamed alike: for a split by side, else by the direction that fails.
struct Behaviour {
  std::size_t side = 0;  // counted from 1; 0 for an endpoint that is not blamed
  bool loses_large_packets = false, fails_inbound = false, fails_outbound = false;
  auto operator<=>(const Behaviour&) const = default;
};

std::map<int, Behaviour> behaviour_on(const LinkGraph& graph, const std::vector<std::size_t>& network) {
  std::map<int, Behaviour> behaviour;
  for (const std::size_t position : network)
    for (const int endpoint : {graph.links[position].from, graph.links[position].to})
      behaviour[endpoint] = {};
  for (const auto& [blame, bulk] : graph.verdicts) {
    if (!behaviour.contains(blame.sides[0][0])) continue;
    for (std::size_t side = 0; side < blame.sides.size(); ++side)
      for (const int endpoint : blame.sides[side])
        behaviour[endpoint] = {.side = side + 1, .loses_large_packets = bulk};
    for (const std::size_t position : blame.failures) {
      Behaviour& receiver = behaviour[graph.links[position].to];
      Behaviour& sender = behaviour[graph.links[position].from];
      receiver.fails_inbound = receiver.side > 0;
      sender.fails_outbound = sender.side > 0;
    }
  }
  return behaviour;
}

}  // namespace

// The family that the ranks use now is tried first.
Settings cure_for(const Traffic& traffic, const LinkGraph& graph, const std::set<Cidr>& bad_subnets) {
  std::vector<NetworkUse> uses;
  for (const HostId host : traffic.workers) uses.push_back(traffic.use(host));
  for (const IpFamily family :
       uses.front().uses(IpFamily::v4) ? both_families : IpFamilies{IpFamily::v6, IpFamily::v4}) {
    const std::set<Cidr> good = good_subnets(traffic, graph, family, bad_subnets);
    if (!joins_all(traffic, graph, good)) continue;
    Settings settings = traffic.cluster.starter.set_variables(
        variables_for(traffic.cluster.data_plane(), choice_of(family, good, uses), uses));
    if (!settings.empty()) return settings;
  }
  return {};
}

Reachability picture_of(const LinkGraph& graph, const std::vector<std::size_t>& network) {
  constexpr std::size_t most_groups = 10;
  const std::map<int, Behaviour> behaviour = behaviour_on(graph, network);
  Reachability picture;
  std::map<Behaviour, std::size_t> groups;
  std::set<std::string> names;
  for (const auto& [endpoint, kind] : behaviour) {
    const std::size_t group =
        groups.try_emplace(kind, std::min(groups.size(), most_groups - 1)).first->second;
    picture.groups.resize(std::max(picture.groups.size(), group + 1));
    picture.groups[group].push_back(graph.endpoints[endpoint].host);
    names.insert(
        text("{} ({})", subnet_of(graph, endpoint).to_text(), graph.endpoints[endpoint].interface->name));
  }
  picture.network = shorten(join({names.begin(), names.end()}, ", "), 120);
  picture.cells.assign(picture.groups.size(), std::vector<Reachability::Cell>(picture.groups.size()));
  for (const std::size_t position : network) {
    const auto& link = graph.links[position];
    auto& cell = picture.cells[groups[behaviour.at(link.from)]][groups[behaviour.at(link.to)]];
    ++(link.attempt->fate == Fate::ok ? cell.passed : cell.failed);
  }
  return picture;
}

}  // namespace cc::checks::tcp
