// Pairing the interfaces of two hosts one to one, as Open MPI does.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// For each local interface, the index of its remote partner, or -1. The matching with the most pairs wins,
// and then the heaviest. weights[local][remote] is the weight of a pair, and 0 forbids the pair.
std::vector<int> best_matching(const std::vector<std::vector<int>>& weights, std::size_t remotes);

}  // namespace cc
