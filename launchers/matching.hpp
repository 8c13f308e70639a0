// Pairing the interfaces of two hosts one to one, as Open MPI does.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// By local interface, the remote one it is paired with or -1: the most pairs, then the most weight.
// `weights` is by local and then remote interface, and 0 forbids a pair.
std::vector<int> best_matching(const std::vector<std::vector<int>>& weights, std::size_t remotes);

}  // namespace cc
