#include "matching.hpp"

namespace cc {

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

}  // namespace cc
