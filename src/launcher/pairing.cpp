// Which interfaces of two hosts each transport connects.
#include <bit>

#include "clustercheck/launcher.hpp"

namespace cc {
namespace {

using Pairing = DataPlane::Pairing;

// Open MPI 4 lets any two addresses pair, and prefers public ones and then a shared subnet.
int weight_by_class(const Interface& local, const Interface& remote) {
  const bool both_public = !local.primary().address.is_private() && !remote.primary().address.is_private();
  return 1 + (both_public ? 2 : 0) + (local.primary().holds(remote.primary().address) ? 1 : 0);
}

// Open MPI 5 asks the kernel for a route out of the local interface.
int weight_by_route(const Machine& machine, const Interface& local, const Interface& remote) {
  if (local.primary().holds(remote.primary().address)) return 100;
  const Route* route = machine.route_to(remote.primary().address, local.name);
  return route == nullptr ? 0 : route->via_gateway ? 50 : 100;
}

// By local interface, the remote one it is paired with or -1: the most pairs, then the most weight.
// Exhaustive up to eight interfaces and greedy beyond, as in Open MPI.
std::vector<int> best_matching(const std::vector<std::vector<int>>& weights, std::size_t remotes) {
  constexpr std::size_t exhaustive_limit = 8;
  constexpr int pair_bonus = 10000;
  std::vector<int> matching(weights.size(), -1);
  if (weights.size() > exhaustive_limit || remotes > exhaustive_limit) {
    std::vector<bool> taken(remotes);
    for (std::size_t local = 0; local < weights.size(); ++local) {
      for (std::size_t remote = 0; remote < remotes; ++remote)
        if (!taken[remote] &&
            weights[local][remote] > (matching[local] < 0 ? 0 : weights[local][matching[local]]))
          matching[local] = static_cast<int>(remote);
      if (matching[local] >= 0) taken[matching[local]] = true;
    }
    return matching;
  }
  // best[local][taken]: the score that the interfaces from `local` on can still reach.
  std::vector best(weights.size() + 1, std::vector<int>(1U << remotes));
  const auto score = [&](std::size_t local, unsigned taken, std::size_t remote) {
    const bool possible = (taken >> remote & 1U) == 0 && weights[local][remote] > 0;
    return possible ? pair_bonus + weights[local][remote] + best[local + 1][taken | 1U << remote] : -1;
  };
  for (std::size_t local = weights.size(); local-- > 0;) {
    best[local] = best[local + 1];
    for (unsigned taken = 0; taken < 1U << remotes; ++taken)
      for (std::size_t remote = 0; remote < remotes; ++remote)
        best[local][taken] = std::max(best[local][taken], score(local, taken, remote));
  }
  unsigned taken = 0;
  for (std::size_t local = 0; local < weights.size(); ++local) {
    for (std::size_t remote = 0; remote < remotes && matching[local] < 0; ++remote)
      if (score(local, taken, remote) == best[local][taken]) matching[local] = static_cast<int>(remote);
    if (matching[local] >= 0) taken |= 1U << static_cast<unsigned>(matching[local]);
  }
  return matching;
}

std::vector<Path> matched_paths(Pairing pairing, const NetworkUse& from, const NetworkUse& to) {
  std::vector<std::vector<int>> weights;
  for (const Interface* local : from.for_ranks) {
    auto& row = weights.emplace_back();
    for (const Interface* remote : to.for_ranks)
      row.push_back(pairing == Pairing::by_route ? weight_by_route(*from.machine, *local, *remote)
                                                 : weight_by_class(*local, *remote));
  }
  std::vector<Path> paths;
  const std::vector<int> matching = best_matching(weights, to.for_ranks.size());
  for (std::size_t local = 0; local < matching.size(); ++local)
    if (matching[local] >= 0)
      paths.push_back(
          {from.for_ranks[local]->primary().address, to.for_ranks[matching[local]]->primary().address});
  return paths;
}

bool is_neighbour(const NetworkUse& from, Ipv4 address) {
  return std::any_of(from.for_ranks.begin(), from.for_ranks.end(),
                     [&](const Interface* own) { return own->primary().holds(address); });
}

// The address that is most plainly the way from one host to the other.
std::optional<Ipv4> main_address(const NetworkUse& from, const NetworkUse& to) {
  std::optional<Ipv4> best;
  int best_rank = 0;
  for (const Interface* remote : to.for_ranks) {
    const Ipv4 address = remote->primary().address;
    if (!remote->carrier || from.machine->interface_with(address) != nullptr) continue;
    const int rank = is_neighbour(from, address) ? 2 : from.machine->route_to(address) != nullptr ? 1 : 0;
    if (rank > best_rank) best = address;
    best_rank = std::max(best_rank, rank);
  }
  return best;
}

std::vector<Path> routed_paths(Pairing pairing, const NetworkUse& from, const NetworkUse& to) {
  const std::optional<Ipv4> main = main_address(from, to);
  std::vector<Path> paths;
  for (const Interface* remote : to.for_ranks) {
    const Ipv4 address = remote->primary().address;
    const bool neighbour = is_neighbour(from, address);
    const bool routed = neighbour || from.machine->route_to(address) != nullptr;
    // UCX 1.13 does not look at routes. With one device it takes the peer's that sysfs happens to
    // list first, and with several it uses a second as well.
    if (!routed && pairing == Pairing::every_routed_address)
      paths.push_back({{}, address, from.for_ranks.size() > 1 ? Need::certain : Need::possible});
    else if (!routed)
      continue;
    else if (address == main || pairing == Pairing::every_routed_address)
      paths.push_back({{}, address});
    else if (pairing == Pairing::unknown)
      paths.push_back({{}, address, neighbour && remote->carrier ? Need::certain : Need::possible});
  }
  return paths;
}

}  // namespace

std::vector<Path> rank_paths(const DataPlane& plane, const NetworkUse& from, const NetworkUse& to) {
  if (plane.rdma || from.for_ranks.empty() || to.for_ranks.empty()) return {};
  const bool matched = plane.pairing == Pairing::by_address_class || plane.pairing == Pairing::by_route;
  std::vector<Path> paths =
      matched ? matched_paths(plane.pairing, from, to) : routed_paths(plane.pairing, from, to);
  // With no usable pair the job fails; a dial then shows the reason, or a policy route that works.
  if (paths.empty()) paths.push_back({{}, to.for_ranks.front()->primary().address});
  return paths;
}

}  // namespace cc
