// Which hosts test each other.
#pragma once

#include <set>

#include "lib/base/codec.hpp"
#include "lib/base/host_range.hpp"
#include "lib/net/blame.hpp"

namespace cc {

CC_ENUM(MeshMode, automatic, full, sample)

// Every host dials the hosts that lie these distances further on in the list, wrapping round: for 6 hosts, 1,
// 5, 2, 4 and 3. So pairs are tested in both directions, and every host is dialled equally often. The same
// number of hosts always gives the same distances, nearest first.
std::vector<std::size_t> peer_distances(std::size_t hosts, MeshMode mode);

using HostPair = std::pair<HostId, HostId>;

// Plans the second round, in which suspects meet witnesses: hosts that have had no failure. That clears or
// convicts the suspects, and shows on which side of a split the witnesses are.
class FollowUp {
 public:
  void consider(const Blame& blame, const std::function<HostId(int endpoint)>& host_of);
  bool has_suspects() const { return !suspects_.empty(); }
  // Pairs of suspect and witness, to be tested both ways round. Troubled hosts and `met` pairs are left out.
  std::vector<HostPair> pairs(HostIds witnesses, const std::set<HostPair>& met) const;

 private:
  std::set<HostId> suspects_, troubled_;
};

}  // namespace cc
