// The interface of a check, and its view of the cluster.
#pragma once

#include "clustercheck/attribute.hpp"
#include "clustercheck/evidence.hpp"
#include "clustercheck/run_options.hpp"
#include "clustercheck/starter.hpp"

namespace cc {

struct Snapshot;
struct TrialRecord;

// Hosts grouped by what they have in common, so that one cause makes one finding.
template <class Key>
using Groups = std::map<Key, HostIds>;

// What --reference says: a host, the majority, or by default the head.
struct Reference {
  std::optional<HostId> host = {};
  bool by_majority = false;
};

struct HostComparison {
  HostId reference = head_id;  // the host whose value counts
  HostIds agreeing = {}, odd = {};
  bool is_toss_up = false;  // the reference is neither the head nor named, and another group is as large
};

// Chooses the hosts to blame where hosts disagree. A named reference is right. So is the head, unless it
// stands alone against several. Otherwise the largest group is right, and in a tie the earlier one.
// A group's first host stands for it. There must be a group, and none may be empty.
HostComparison find_odd_hosts(const std::vector<HostIds>& groups, const Reference& reference);

template <class Key>
std::vector<HostIds> in_order_of_hosts(const Groups<Key>& by_value) {
  std::vector<HostIds> groups;
  for (const auto& [value, hosts] : by_value) groups.push_back(hosts);
  std::ranges::sort(groups);
  return groups;
}

// A check's view of a run: the job, its launcher, the evidence, and what follows from them, such as the ranks
// on each host. Build it after the hosts have answered machine_operation; it also sees later results.
class Cluster {
 public:
  Cluster(const Snapshot& snapshot, const Starter& starter, Reference reference = {});

  const Job& job;
  const RunOptions& options;
  const Starter& starter;
  const Evidence& evidence;
  const TrialRecord& trial;   // only the trial's own check can look inside
  const Reference reference;  // for judging only, since --from may judge the same facts by another

  // Whether a trial launch was asked for, even if none could be made.
  bool has_trial() const;
  bool is_reached(HostId host) const;
  // Hosts whose probe runs, in order, the head included.
  HostIds reached() const;
  // The reached hosts that get ranks.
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
  // The first name under which this host's machine is listed; usually the host itself.
  HostId first_alias(HostId host) const { return first_alias_[static_cast<std::size_t>(host)]; }
  // The host that starts this host's daemon.
  HostId parent(HostId host) const { return parents_[static_cast<std::size_t>(host)]; }
  // The MPI library that the program loads, or else the launcher's own.
  const Library& library() const { return library_; }
  const DataPlane& data_plane() const { return *data_plane_; }

  // Whether to gather lists of installed software. Only a single machine is ever compared with an image,
  // and the lists are too long to gather from many hosts.
  bool records_image() const {
    return job.mode == Mode::image || (job.mode == Mode::local && options.keeps_record);
  }

  const std::string& name(HostId host) const { return job.host(host).name; }
  // As in "node[1-4],gpu1", and cut short if long.
  std::string names(const HostIds& hosts) const;
  // What the workers' facts say, for Findings::found. Hosts are named only if they differ.
  template <class Arguments, class Facts, class Describe>
  std::string describe_workers(Operation<Arguments, Facts> operation, Describe describe) const {
    Groups<std::string> by_description;
    for (const HostId host : workers())
      if (const Facts* known = facts(operation, host)) by_description[describe(*known)].push_back(host);
    return describe_groups(by_description);
  }

  template <class Arguments, class Facts>
  const Facts* facts(Operation<Arguments, Facts> operation, HostId host, std::string_view label = "") const {
    return evidence.facts(operation, host, label);
  }

 private:
  std::string describe_groups(const Groups<std::string>& by_description) const;

  std::vector<const Machine*> machines_;
  std::vector<int> slots_, ranks_, machine_ranks_;
  Placement placement_;
  HostIds first_alias_, parents_;
  Library library_;
  std::unique_ptr<DataPlane> data_plane_;
};

// How a host finds the MPI library that the job would load.
LibraryQuestion library_question(const Job& job, const Starter& starter);

// Those of the starter and of the data plane.
Settings ways_around(const Cluster& cluster);

// Checks of one phase run side by side. The measuring phase comes second, and only if the user asks for it.
enum class Phase { gathering, measuring };

struct CheckInfo {
  std::string summary;
  int facts_version = 1;       // raise it when an earlier release would misread today's facts
  bool without_hosts = false;  // the check runs under --lint
  bool on_images = false;      // the check runs under --image
  bool on_hosts = true;        // the check is incomplete if a host was not reached
  Phase phase = Phase::gathering;
  // Its rounds do not begin while logins are awaited, since its tasks build on what earlier ones left
  // running.
  bool awaits_all_logins = false;
  // A host's answers name other hosts, or mean something only beside theirs of the same run. --accept, which
  // mixes runs, then keeps the baseline's answers.
  bool relates_hosts = false;
  bool needs_running_job = false;  // the check runs only under --hung
  bool needs_script = false;       // the check runs only for a job script, and then alone
  // The name of an earlier check in the list. The two then run and are reported as one, with that check's
  // info.
  std::string part_of = {};
};

// A check plans which facts to gather, and then judges them. A run calls plan, judge and attributes, in that
// order, and all on the head. Every member is a pure function of its arguments, and may be called again: a
// run is judged anew after a trial launch, for --redact, and from its snapshot with --from.
class Check {
 public:
  virtual ~Check() = default;
  // Called at any time, even before there is a job.
  virtual CheckInfo info() const = 0;
  // Called for round 0 after the logins, and for the next round whenever a round's tasks have ended, until it
  // returns no task. To skip a round, return a task without hosts. --lint never calls it. --from replays the
  // rounds, to see whether the snapshot has all their results. If some logins hang, the rounds begin without
  // those hosts, and begin again when the logins have ended; a host is then not asked the same thing twice.
  virtual Tasks plan(const Cluster& /*cluster*/, int /*round*/) const { return {}; }
  // Called at any time. Describes the check's attributes, in the order in which they are compared.
  virtual std::vector<const Trait*> traits() const { return {}; }
  // Called after judge, for each reached host. The comparator reports the values that differ.
  virtual Attributes attributes(const Cluster& /*cluster*/, HostId /*host*/) const { return {}; }
  // Called after the rounds, even if the deadline cut them short. Any host's facts may be missing.
  virtual void judge(const Cluster& cluster, Findings& findings) const = 0;
};

// For each check's `const Check& check()`, by which the list of checks finds it.
template <class Derived>
inline const Derived instance_of{};

}  // namespace cc
