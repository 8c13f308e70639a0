// The interface of a check, and its view of the cluster.
#pragma once

#include "clustercheck/attribute.hpp"
#include "clustercheck/evidence.hpp"
#include "clustercheck/run_options.hpp"
#include "clustercheck/starter.hpp"

namespace cc {

struct Snapshot;

// A job, its launcher and the evidence, with what all checks derive from them.
// Build it once the machines are known; it sees later results as they arrive.
class Cluster {
 public:
  Cluster(const Snapshot& snapshot, const Starter& starter);

  const Job& job;
  const RunOptions& options;
  const Starter& starter;
  const Evidence& evidence;

  bool is_reached(HostId host) const;
  // Hosts whose probe runs, in order, the head included.
  HostIds reached() const;
  // Those of them that get ranks.
  HostIds workers() const;
  // Without the second and later names of one machine.
  HostIds distinct(HostIds hosts) const;
  // The host must be reached.
  const Machine& machine(HostId host) const { return *machines_[static_cast<std::size_t>(host)]; }
  const HostSettings& settings(HostId host) const;
  int slots(HostId host) const { return slots_[static_cast<std::size_t>(host)]; }
  int ranks(HostId host) const { return ranks_[static_cast<std::size_t>(host)]; }
  int ranks_of_program(std::size_t program, HostId host) const {
    return placement_[program][static_cast<std::size_t>(host)];
  }
  // Ranks on a host's machine, which may be listed under several names.
  int ranks_on_machine(HostId host) const { return machine_ranks_[static_cast<std::size_t>(host)]; }
  // The first host that is the same machine; usually the host itself.
  HostId first_alias(HostId host) const { return first_alias_[static_cast<std::size_t>(host)]; }
  HostId parent(HostId host) const { return parents_[static_cast<std::size_t>(host)]; }
  // The MPI library that the program loads, or else the launcher's own.
  const Library& library() const { return library_; }
  const DataPlane& data_plane() const { return *data_plane_; }

  // Whether to gather lists of installed software. Only one machine is held against an image, and the lists
  // are too long to gather from many.
  bool records_image() const {
    return job.mode == Mode::image || (job.mode == Mode::local && options.keeps_record);
  }

  const std::string& name(HostId host) const { return job.host(host).name; }
  // Folded, and cut short if long.
  std::string names(const HostIds& hosts) const;

  template <class Arguments, class Facts>
  const Facts* facts(Operation<Arguments, Facts> operation, HostId host, std::string_view label = "") const {
    return evidence.facts(operation, host, label);
  }

 private:
  std::vector<const Machine*> machines_;
  std::vector<int> slots_, ranks_, machine_ranks_;
  Placement placement_;
  HostIds first_alias_, parents_;
  Library library_;
  std::unique_ptr<DataPlane> data_plane_;
};

// How a host finds the MPI library that the job would load.
LibraryQuestion library_question(const Job& job, const Starter& starter);

// Hosts grouped by what they have in common, so that one cause makes one finding.
template <class Key>
using Groups = std::map<Key, HostIds>;

// Checks of one phase run side by side. Those that measure run afterwards, and only when they are asked for.
enum class Phase { gathering, measuring };

struct CheckInfo {
  std::string summary;
  int facts_version = 1;       // raise it when old raw facts would be misread
  bool without_hosts = false;  // it has something to say under --lint
  bool on_images = false;      // and under --image
  bool on_hosts = true;        // it is incomplete while a host is not reached
  Phase phase = Phase::gathering;
};

// All members are pure functions of their arguments.
class Check {
 public:
  virtual ~Check() = default;
  virtual CheckInfo info() const = 0;
  // The tasks of rounds 0, 1, ..., given the results so far. Asked until it returns nothing;
  // a task without hosts passes a round.
  virtual Tasks plan(const Cluster& /*cluster*/, int /*round*/) const { return {}; }
  // In the order in which they are compared.
  virtual std::vector<const Trait*> traits() const { return {}; }
  virtual Attributes attributes(const Cluster& /*cluster*/, HostId /*host*/) const { return {}; }
  // Facts that were saved under an earlier facts_version, in today's form.
  virtual Value upgrade(const std::string& /*operation*/, const Value& facts, int /*saved_version*/) const {
    return facts;
  }
  virtual void judge(const Cluster& cluster, Findings& findings) const = 0;
};

}  // namespace cc
