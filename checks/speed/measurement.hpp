// Which hosts are measured against each other, and what their figures say.
#pragma once

#include "clustercheck/check.hpp"
#include "speed/standing.hpp"

namespace cc::checks::speed {

// An interface or RDMA port that carries the job's data.
struct Lane {
  std::string device, network;
  int megabits = 0;  // nominal
};

// A round is pairs of sender and receiver, with no host twice.
using Schedule = std::vector<std::vector<HostPair>>;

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
  // Hosts that answered, but cannot send on this medium.
  virtual HostIds unable(const Schedule& /*first_schedule*/) const { return {}; }
};
std::unique_ptr<Medium> medium_of(const Cluster& cluster);

struct Stage {
  std::string name;
  Schedule schedule;
  std::set<Endpoint> suspects = {};  // the lanes that this stage measures again
};

class Measurement {
 public:
  Measurement(const Cluster& cluster, const Medium& medium);

  // The first stage measures all hosts. Later stages measure the suspects so far, until those stay the same.
  std::vector<Stage> stages() const;
  // `taken` are the hosts on which another job runs. Their figures are not held against them.
  void judge(const HostIds& taken, Findings& findings) const;

 private:
  // Six rounds: a near, a far and a third partner, both ways round.
  Schedule first_schedule() const;
  // Pairs each suspect with two unsuspected hosts, within `rounds` rounds. `shift` picks other witnesses.
  Schedule later_schedule(const std::set<Endpoint>& suspects, std::size_t shift, std::size_t rounds) const;
  std::vector<std::vector<Endpoint>> comparable_lanes() const;
  // For each lane that falls behind its peers, sentences that say how.
  std::map<Endpoint, Strings> find_symptoms(const Standings& standings) const;
  void state_figures(const Standings& standings, const std::set<Endpoint>& slow, Findings& findings) const;

  const Cluster& cluster_;
  const Medium& medium_;
  std::map<HostId, std::vector<Lane>> lanes_;
  std::vector<HostIds> groups_;  // of one class and nominal speed
};

// None once all steps are done. The verdict needs the links' figures in `findings`.
Tasks plan_other_networks(const Cluster& cluster, std::size_t step);
void judge_other_networks(const Cluster& cluster, Findings& findings);

// Hosts that were busier than their peers at the first look.
HostIds busy_suspects(const Cluster& cluster);
// Returns the hosts that the scheduler has given to another job.
HostIds judge_load(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::speed
