#include "lib/net/blame.hpp"

#include <set>
#include <unordered_map>

namespace cc {
namespace {

struct Tally {
  int ok = 0, failed = 0;
  double failed_share() const { return failed / static_cast<double>(ok + failed); }
};

class Investigation {
 public:
  Investigation(const std::vector<Edge>& edges, const std::vector<bool>& hub) : edges_(edges), hub_(hub) {
    for (std::size_t index = 0; index < edges.size(); ++index) {
      const Edge& edge = edges[index];
      for (Tally* tally : {&inbound_[edge.to], &outbound_[edge.from]})
        ++(edge.ok ? tally->ok : tally->failed);
      if (!edge.ok) open_.push_back(index);
    }
  }

  std::vector<Blame> run() {
    blame_dead_endpoints();
    if (!open_.empty()) blame_one_way_failures();
    if (!open_.empty()) blame_common_end();
    if (!open_.empty()) blame_sides();
    for (auto& [endpoint, failures] : by_endpoint_) {
      const bool dead = inbound_[endpoint].ok == 0 || outbound_[endpoint].ok == 0;
      blames_.push_back({Blame::Shape::endpoint, {{endpoint}}, failures, dead && failures.size() >= 3});
    }
    return blames_;
  }

 private:
  void charge(const std::set<int>& receivers, const std::set<int>& senders) {
    std::erase_if(open_, [&](std::size_t index) {
      const Edge& edge = edges_[index];
      const int culprit = receivers.contains(edge.to)   ? edge.to
                          : senders.contains(edge.from) ? edge.from
                                                        : -1;
      if (culprit >= 0) by_endpoint_[culprit].push_back(index);
      return culprit >= 0;
    });
  }

  // Blames an endpoint that nothing reaches, if a failed sender reaches others; and likewise for sending.
  void blame_dead_endpoints() {
    std::set<int> deaf;
    std::set<int> mute;
    for (const std::size_t index : open_) {
      const Edge& edge = edges_[index];
      if (inbound_[edge.to].ok == 0 && outbound_[edge.from].ok > 0) deaf.insert(edge.to);
      if (outbound_[edge.from].ok == 0 && inbound_[edge.to].ok > 0) mute.insert(edge.from);
    }
    // When most hosts filter, few senders reach anyone. If one endpoint is deaf, so are all that fail alike.
    for (const std::size_t index : deaf.empty() ? std::vector<std::size_t>{} : open_)
      if (const Edge& edge = edges_[index];
          inbound_[edge.to].ok == 0 && inbound_[edge.to].failed > 2 && !mute.contains(edge.from))
        deaf.insert(edge.to);
    charge(deaf, mute);
  }

  // If the way back works, a filter is the cause. It is taken to be at the end that fails more often.
  void blame_one_way_failures() {
    std::set<std::pair<int, int>> working;
    std::map<int, int> open_in;
    std::map<int, int> open_out;
    for (const Edge& edge : edges_)
      if (edge.ok) working.insert({edge.from, edge.to});
    for (const std::size_t index : open_) {
      ++open_in[edges_[index].to];
      ++open_out[edges_[index].from];
    }
    std::set<int> receivers;
    std::set<int> senders;
    for (const std::size_t index : open_) {
      const auto [from, to, ok] = edges_[index];
      if (!working.contains({to, from})) continue;
      // Between just two hosts a filter on the way in is by far the likelier.
      const bool only_pair = inbound_[to].ok == 0 && outbound_[from].ok == 0;
      if (inbound_[to].failed_share() >= outbound_[from].failed_share()) {
        if (open_in[to] > 1 || only_pair) receivers.insert(to);
      } else if (open_out[from] > 1) {
        senders.insert(from);
      }
    }
    charge(receivers, senders);
  }

  // Endpoints that fail with several partners, most of which fail with nobody else and so are only witnesses.
  std::set<int> common_ends() const {
    std::map<int, std::set<int>> partners;
    for (const std::size_t index : open_) {
      partners[edges_[index].from].insert(edges_[index].to);
      partners[edges_[index].to].insert(edges_[index].from);
    }
    std::set<int> ends;
    for (const auto& [endpoint, others] : partners) {
      std::size_t witnesses = 0;
      for (const int other : others) witnesses += partners[other].size() == 1 ? 1 : 0;
      if (witnesses > 1 && 2 * witnesses > others.size()) ends.insert(endpoint);
    }
    return ends;
  }

  // Only a single common end is blamed here. Several may be one side of a split, which blame_sides looks for.
  void blame_common_end() {
    if (const std::set<int> ends = common_ends(); ends.size() == 1) charge(ends, ends);
  }

  // Joins endpoints that reach each other, unless that would put both ends of a failure on one side.
  std::vector<std::vector<int>> find_sides(const std::set<int>& involved) {
    DisjointSets sets(hub_.size());
    std::unordered_map<int, std::vector<int>> opponents;
    for (const std::size_t index : open_) {
      opponents[edges_[index].from].push_back(edges_[index].to);
      opponents[edges_[index].to].push_back(edges_[index].from);
    }
    const auto join = [&](int a, int b) {
      a = sets.find(a);
      b = sets.find(b);
      if (opponents[a].size() < opponents[b].size()) std::swap(a, b);
      if (a == b || any_in(opponents[b], [&](int other) { return sets.find(other) == a; })) return;
      append(opponents[a], opponents[b]);
      sets.join(a, b);
    };
    const auto links_involved = [&](const Edge& edge) {
      return edge.ok && involved.contains(edge.from) && involved.contains(edge.to);
    };
    for (const Edge& edge : edges_)
      if (links_involved(edge)) join(edge.from, edge.to);
    for (const Edge& edge : edges_)
      if (edge.ok && !hub_[edge.from] && !hub_[edge.to]) join(edge.from, edge.to);
    for (const Edge& edge : edges_)
      if (links_involved(edge) && sets.find(edge.from) != sets.find(edge.to)) return {};
    std::map<int, std::vector<int>> by_root;
    for (const int endpoint : involved) by_root[sets.find(endpoint)].push_back(endpoint);
    std::vector<std::vector<int>> sides;
    for (auto& [root, side] : by_root) sides.push_back(std::move(side));
    std::sort(sides.begin(), sides.end(), [](const auto& a, const auto& b) {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    });
    return sides;
  }

  void blame_sides() {
    std::set<int> involved;
    for (const std::size_t index : open_) involved.insert({edges_[index].from, edges_[index].to});
    const auto sides = find_sides(involved);
    const bool is_tangle = sides.size() < 2 || sides[0].size() == 1;
    if (const std::set<int> ends = common_ends(); is_tangle && !ends.empty()) {
      charge(ends, ends);
      if (!open_.empty()) blame_sides();
    } else if (is_tangle) {
      blames_.push_back({Blame::Shape::tangle, {{involved.begin(), involved.end()}}, open_});
    } else if (sides[1].size() > 1) {
      blames_.push_back({Blame::Shape::split, sides, open_});
    } else {
      std::set<int> loners;
      for (std::size_t side = 1; side < sides.size(); ++side) loners.insert(sides[side].front());
      charge(loners, loners);
    }
  }

  const std::vector<Edge>& edges_;
  const std::vector<bool>& hub_;
  std::unordered_map<int, Tally> inbound_, outbound_;
  std::vector<std::size_t> open_;  // failures that are not explained yet
  std::map<int, std::vector<std::size_t>> by_endpoint_;
  std::vector<Blame> blames_;
};

}  // namespace

std::vector<std::vector<std::size_t>> find_networks(const std::vector<Edge>& edges, std::size_t endpoints) {
  DisjointSets sets(endpoints);
  for (const Edge& edge : edges) sets.join(edge.from, edge.to);
  std::map<int, std::vector<std::size_t>> by_root;
  for (std::size_t position = 0; position < edges.size(); ++position)
    by_root[sets.find(edges[position].from)].push_back(position);
  std::vector<std::vector<std::size_t>> networks;
  for (auto& [root, network] : by_root) networks.push_back(std::move(network));
  return networks;
}

std::vector<Blame> assign_blame(const std::vector<Edge>& edges, const std::vector<bool>& hub) {
  if (all_in(edges, [](const Edge& edge) { return edge.ok; })) return {};
  return Investigation(edges, hub).run();
}

}  // namespace cc
