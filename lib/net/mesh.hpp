// Which hosts test each other.
#pragma once

#include <set>

#include "lib/base/codec.hpp"
#include "lib/base/host_range.hpp"
#include "lib/net/blame.hpp"

namespace cc {

CC_ENUM(MeshMode, automatic, full, sample)

// Distances in the list, both ways round. Every host dials the hosts at these distances, so pairs are
// tested in both directions and every host is dialled equally often. The same count gives the same
// distances, nearest first.
std::vector<std::size_t> peer_distances(std::size_t hosts, MeshMode mode);

using HostPair = std::pair<HostId, HostId>;

// The second round. Suspects meet hosts that have had no failure. That clears or convicts them, and shows on
// which side of a split those hosts are.
class FollowUp {
 public:
  void consider(const Blame& blame, const std::function<HostId(int endpoint)>& host_of);
  bool has_suspects() const { return !suspects_.empty(); }
  // Each is a suspect and a witness, and is to be tested both ways round.
  std::vector<HostPair> pairs(HostIds witnesses, const std::set<HostPair>& met) const;

 private:
  std::set<HostId> suspects_, troubled_;
};

}  // namespace cc
