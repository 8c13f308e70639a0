// Which hosts are measured against each other, and what their figures say.
#pragma once

#include <cmath>

#include "clustercheck/check.hpp"
#include "clustercheck/mesh.hpp"
#include "speed/facts.hpp"

namespace cc::checks::speed {

// An interface or RDMA port that carries the job's data.
struct Lane {
  std::string device, network;
  int megabits = 0;  // nominal
};

// A round is pairs of sender and receiver, with no host twice.
using Schedule = std::vector<std::vector<HostPair>>;

struct Sample {
  HostPair hosts;
  std::string from_device, to_device;
  Figures figures;
};

// TCP or RDMA: whichever carries the job's data.
class Medium {
 public:
  virtual ~Medium() = default;
  // What must be known of the hosts before they can be paired.
  virtual Tasks prepare() const = 0;
  virtual std::map<HostId, std::vector<Lane>> lanes() const = 0;
  // The steps that a stage takes before its rounds.
  virtual std::size_t setup_steps() const = 0;
  virtual Tasks plan(const std::string& stage, const Schedule& schedule, std::size_t step) const = 0;
  virtual std::vector<Sample> samples(const std::string& stage, const Schedule& schedule) const = 0;
  // Hosts that answered, and have no means to send on it.
  virtual HostIds unable(const Schedule& /*first_schedule*/) const { return {}; }
};
std::unique_ptr<Medium> medium_of(const Cluster& cluster);

// A lane at its best against any partner, so that a slow partner does not count against it. Zero if unknown.
struct Standing {
  std::int64_t kilobits_out = 0, kilobits_in = 0, round_trip_us = 0;
  std::optional<double> resent_out = {}, resent_in = {};  // shares of the packets
  double resent() const { return std::max(resent_out.value_or(0), resent_in.value_or(0)); }
};

class Measurement {
 public:
  Measurement(const Cluster& cluster, const Medium& medium);

  // Six rounds: a near, a far and a third partner, both ways round.
  Schedule first_schedule() const;
  // Each suspect against two hosts that are not. There is room for only so many.
  Schedule second_schedule() const;
  // `taken` are hosts that another job has, and whose figures are thus no fault.
  void judge(const HostIds& taken, Findings& findings) const;

 private:
  using Endpoint = std::pair<HostId, std::string>;
  using Standings = std::map<Endpoint, Standing>;

  std::vector<std::vector<Endpoint>> comparable_lanes() const;
  // By endpoint, how it falls behind its peers, in words.
  std::map<Endpoint, Strings> find_symptoms(const Standings& standings) const;
  void state_figures(const Standings& standings, const std::set<Endpoint>& slow, Findings& findings) const;

  const Cluster& cluster_;
  const Medium& medium_;
  std::map<HostId, std::vector<Lane>> lanes_;
  std::vector<HostIds> groups_;  // of one class and nominal speed
};

// Hosts that were busier than their peers at the first look.
HostIds busy_suspects(const Cluster& cluster);
// Returns the hosts that the scheduler has given to another job.
HostIds judge_load(const Cluster& cluster, Findings& findings);

// The value below which that share of the values lies.
template <class Number>
Number quantile(std::vector<Number> values, double share) {
  if (values.empty()) return {};
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

}  // namespace cc::checks::speed
