#include "lib/net/mesh.hpp"

#include <random>

namespace cc {

std::vector<std::size_t> peer_distances(std::size_t hosts, MeshMode mode) {
  constexpr std::size_t largest_automatic_full_mesh = 32;
  // With two networks this keeps a host under the kernel's default limit of 1,024 neighbours.
  constexpr std::size_t most_peers = 400;
  constexpr std::size_t sampled_peers = 10;
  const bool full =
      mode == MeshMode::full || (mode == MeshMode::automatic && hosts <= largest_automatic_full_mesh);
  const std::size_t steps = std::min(hosts / 2, (full ? most_peers : sampled_peers) / 2);
  std::minstd_rand random(static_cast<unsigned>(hosts));
  std::vector<std::size_t> distances;
  for (std::size_t step = 1; step <= steps; ++step) {
    // Two neighbours, and then one from each stretch of the way to the far side of the list.
    std::size_t distance = step;
    if (step > 2) {
      const std::size_t low = 3 + (hosts / 2 - 2) * (step - 3) / (steps - 2);
      const std::size_t high = 3 + (hosts / 2 - 2) * (step - 2) / (steps - 2);
      distance = step == steps ? hosts / 2 : low + random() % (high - low);
    }
    distances.push_back(distance);
    if (2 * distance != hosts) distances.push_back(hosts - distance);
  }
  return distances;
}

void FollowUp::consider(const Blame& blame, const std::function<HostId(int)>& host_of) {
  for (std::size_t side = 0; side < blame.sides.size(); ++side) {
    for (const int endpoint : blame.sides[side]) {
      troubled_.insert(host_of(endpoint));
      if (!blame.proven && (side > 0 || blame.shape != Blame::Shape::split))
        suspects_.insert(host_of(endpoint));
    }
  }
}

std::vector<HostPair> FollowUp::pairs(HostIds witnesses, const std::set<HostPair>& met) const {
  constexpr std::size_t most_peers = 16;
  std::erase_if(witnesses, [&](HostId host) { return troubled_.contains(host); });
  const std::size_t per_suspect = std::min(most_peers, witnesses.size());
  std::vector<HostPair> found;
  std::size_t turn = 0;
  for (const HostId suspect : suspects_) {
    for (std::size_t count = 0; count < per_suspect && turn < witnesses.size() * most_peers; ++count) {
      const HostPair pair{suspect, witnesses[turn++ % witnesses.size()]};
      if (!met.contains(pair)) found.push_back(pair);
    }
  }
  return found;
}

}  // namespace cc
