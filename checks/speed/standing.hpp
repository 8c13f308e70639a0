// What the samples say of each lane, and how it compares with its peers.
#pragma once

#include <cmath>

#include "lib/net/mesh.hpp"
#include "speed/facts.hpp"

namespace cc::checks::speed {

struct Sample {
  HostPair hosts;
  std::string from_device, to_device;
  Figures figures;
};

using Endpoint = std::pair<HostId, std::string>;  // a host and its device

// A lane at its best against any partner, so that a slow partner does not count against it. Zero if unknown.
struct Standing {
  std::int64_t kilobits_out = 0, kilobits_in = 0, round_trip_us = 0;
  std::optional<double> resent_out = {}, resent_in = {};  // shares of the packets
  double resent() const { return std::max(resent_out.value_or(0), resent_in.value_or(0)); }
};
using Standings = std::map<Endpoint, Standing>;

Standings standings_of(const std::vector<Sample>& samples);
Standing usual_of(const std::vector<Standing>& peers);
// Sentences that say how a lane falls behind the usual. Empty if it does not.
Strings symptoms_of(const Standing& own, const Standing& usual);

double megabits(std::int64_t kilobits);
std::string rate_text(std::int64_t kilobits);

// The value below which that share of the values lies.
template <class Number>
Number quantile(std::vector<Number> values, double share) {
  if (values.empty()) return {};
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

}  // namespace cc::checks::speed
