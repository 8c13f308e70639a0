// From failed and working connections to the fewest endpoints that explain the failures.
#pragma once

#include <numeric>

#include "lib/base/text.hpp"

namespace cc {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }
  int find(int item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void join(int kept, int other) { parents_[find(other)] = find(kept); }

 private:
  std::vector<int> parents_;
};

struct Edge {
  int from, to;
  bool ok;
};

struct Blame {
  enum class Shape {
    endpoint,  // one endpoint is at fault
    split,     // groups that work inside, and not with each other
    tangle,    // the evidence cannot tell which end is at fault
  };
  Shape shape;
  std::vector<std::vector<int>> sides;  // the culprits; for a split, the largest side first
  std::vector<std::size_t> failures;    // positions of the edges that this explains
  bool proven = false;                  // tests with more peers would not change the blame
};

// Splits the graph into networks of connected endpoints, and returns the positions of each network's edges.
std::vector<std::vector<std::size_t>> find_networks(const std::vector<Edge>& edges, std::size_t endpoints);

// `edges` are those of one network. `hub` marks endpoints that may reach every side, as the head does.
std::vector<Blame> assign_blame(const std::vector<Edge>& edges, const std::vector<bool>& hub);

}  // namespace cc
