#include "rdma/rail_test.hpp"

namespace cc::checks::rdma {
namespace {

constexpr const char* exchanging = "exchange";

std::vector<Wire> mesh_of(const verbs::Rails& rails) {
  const HostIds hosts = rails.hosts();
  const std::vector<std::size_t> distances = peer_distances(hosts.size(), rails.cluster.options.mesh);
  std::vector<Wire> wires;
  for (std::size_t position = 0; position < hosts.size(); ++position)
    for (const std::size_t distance : distances)
      append(wires, rails.between(hosts[position], hosts[(position + distance) % hosts.size()]));
  return wires;
}

std::vector<std::size_t> all_wires_of(const verbs::Wiring& wiring) {
  std::vector<std::size_t> positions(wiring.wires.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

// Without the wires of a port that could not be opened, which is a finding of its own.
std::vector<Graph::Link> links_of(const verbs::Wiring& wiring) {
  const std::vector<verbs::Report> reports = wiring.reports(exchanging, all_wires_of(wiring));
  std::vector<Graph::Link> links;
  for (std::size_t position = 0; position < reports.size(); ++position) {
    const Wire& wire = wiring.wires[position];
    if (wiring.failed_to_open(wire.from) || wiring.failed_to_open(wire.to)) continue;
    links.push_back({wire, reports[position]});
  }
  return links;
}

}  // namespace

Graph::Graph(std::vector<Link> all) : links(std::move(all)) {
  std::erase_if(links, [](const Link& link) { return link.report.fate == Fate::untried; });
  std::map<const Rail*, int> numbers;
  const auto number_of = [&](const Rail* rail) {
    const auto [entry, is_new] = numbers.try_emplace(rail, static_cast<int>(endpoints.size()));
    if (is_new) endpoints.push_back(rail);
    return entry->second;
  };
  std::vector<Edge> edges;
  for (const Link& link : links) edges.push_back({number_of(link.wire.from), number_of(link.wire.to), true});
  for (const auto& network : find_networks(edges, endpoints.size()))
    for (const bool large_only : {false, true}) blame_network(edges, network, large_only);
}

void Graph::blame_network(const std::vector<Edge>& edges, const std::vector<std::size_t>& network,
                          bool large_only) {
  std::vector<Edge> judged;
  std::vector<std::size_t> positions;
  for (const std::size_t position : network) {
    const Fate fate = links[position].report.fate;
    const bool small_passed = fate == Fate::ok || fate == Fate::large_lost;
    if (large_only && !small_passed) continue;
    judged.push_back(
        {edges[position].from, edges[position].to, large_only ? fate == Fate::ok : small_passed});
    positions.push_back(position);
  }
  const bool is_dead = !any_in(judged, [](const Edge& edge) { return edge.ok; });
  for (Blame& blame : assign_blame(judged, std::vector<bool>(endpoints.size()))) {
    for (std::size_t& failure : blame.failures) failure = positions[failure];
    verdicts.push_back({std::move(blame), large_only, is_dead});
  }
}

RailTest::RailTest(const Cluster& cluster) : rails(cluster, steps), first(rails, "first", mesh_of(rails)) {}

verbs::Wiring RailTest::second() const {
  const std::vector<Graph::Link> seen = links_of(first);
  std::vector<Wire> wires;
  std::set<HostPair> met;
  for (const auto& [wire, report] : seen) {
    if (report.fate != Fate::ok) wires.push_back(wire);
    met.insert({wire.from->host, wire.to->host});
  }
  const Graph graph(seen);
  FollowUp follow;
  for (const auto& verdict : graph.verdicts)
    follow.consider(verdict.blame, [&](int endpoint) { return graph.endpoints[endpoint]->host; });
  for (const auto& [suspect, witness] : follow.pairs(rails.hosts(), met)) {
    append(wires, rails.between(suspect, witness));
    append(wires, rails.between(witness, suspect));
  }
  return {rails, "follow-up", wires};
}

std::vector<Graph::Link> RailTest::links() const {
  std::vector<Graph::Link> found = links_of(first);
  std::map<Wire, std::size_t> positions;
  for (const Graph::Link& link : found) positions.emplace(link.wire, positions.size());
  for (const Graph::Link& later : links_of(second())) {
    if (later.report.fate == Fate::untried) continue;
    if (!positions.contains(later.wire)) {
      found.push_back(later);
      continue;
    }
    verbs::Report& earlier = found[positions.at(later.wire)].report;
    if (later.report.fate == Fate::ok || earlier.fate != Fate::large_lost) earlier = later.report;
  }
  return found;
}

Tasks plan_step(const verbs::Wiring& wiring, int step, bool is_patient) {
  if (step == 0) return wiring.open(large_message_bytes);
  return step == 1 ? wiring.connect(is_patient)
                   : wiring.send(verbs::Verb::exchange, exchanging, all_wires_of(wiring));
}

}  // namespace cc::checks::rdma
