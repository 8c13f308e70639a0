// What a launcher does with a job. Pure: answers depend on the Job and the arguments only.
#pragma once

#include "clustercheck/finding.hpp"
#include "clustercheck/machine.hpp"
#include "clustercheck/openssh.hpp"

namespace cc {

// A condition that stops some launchers and not others.
enum class Hazard {
  listed_twice,      // one machine under two names
  same_first_label,  // listed names that differ only in their domain
  same_hostname,     // two machines call themselves the same
  ranks_over_slots,
  ranks_over_max_slots,
  ranks_over_cores,
  other_shell_family,  // sh on one side of a login, csh on the other
  running_as_root,
  tmp_unusable,
  shm_too_small,
  own_name_is_loopback,
  daemon_unusable,
  no_interpreter_line,  // a script without #!
};

enum class Remedy {
  keep_domains,
  odd_names,
  flat_launch,
  oversubscribe,
  unbind,
  probe_shell,
  use_prefix,
  allow_root
};

// How a launcher takes a piece of host-list syntax.
struct Reading {
  Severity severity = Severity::note;
  std::string consequence;  // completes "Open MPI ..."; empty if it reads it as meant
  bool is_silent = false;   // the job may run, but not as asked
};

struct Daemon {
  std::string name;                     // empty if no daemon is started
  std::string path;                     // empty if it is looked up in the non-interactive PATH
  std::string prefix;                   // of the head's installation
  bool prefix_applies = false;          // its bin and lib go in front of the search paths
  bool prefix_may_be_default = false;   // only ompi_info knows
  bool asks_first_nodes_shell = false;  // instead of assuming that all have the head's
};

struct PortRange {
  int first = 0, last = 0;  // zero: any ephemeral port
  CC_FIELDS(first, last)
  auto operator<=>(const PortRange&) const = default;
};

// How much a launch depends on one connection.
enum class Need { unused, possible, certain };

// A connection that ranks would open.
struct Path {
  Ipv4 from;  // empty if the kernel chooses
  Ipv4 to;
  Need need = Need::certain;
};

// A host's part in the job's traffic, by the settings in force there.
struct NetworkUse {
  const Machine* machine = nullptr;
  std::vector<const Interface*> for_ranks, for_daemon;
  PortRange rank_ports, daemon_ports;
  std::string problem;            // a setting that disables TCP on this host
  bool problem_is_choice = true;  // and choosing a network anew would mend it
  std::string exclude_list;       // Open MPI's, where one is set
};

// What carries the ranks' messages.
struct DataPlane {
  std::string name;
  bool rdma = false;                   // not TCP, so it cannot be tested
  Need source_address = Need::unused;  // whether it drops connections whose source was rewritten
  bool one_address_per_device = false;
  enum class Pairing {
    by_address_class,
    by_route,
    every_routed_address,
    one_network,
    unknown
  } pairing = Pairing::unknown;
  std::string variable_prefix = {};  // of the variables that steer it
};

// A network that works for all ranks, or one that does not.
struct NetworkChoice {
  std::vector<Cidr> good_subnets, bad_subnets;
  Strings good_devices;
};

// What a trial launch must know of a launcher.
struct TrialHabits {
  std::string size_variable;   // in which it tells a rank the size of the job
  Strings libraries;           // its own MPI library, by path or by name, the likeliest first
  Strings mark_variables;      // their values end up in its daemons' command lines
  Strings callback_options;    // else the daemons' options that name the launcher's address and port
  Strings unwanted_variables;  // they have side effects
  Strings one_rank_per_host;   // the options for that, given a host list with one slot each
  Variables variables = {};    // that let it end a trial quickly
};

// Rank counts by program, then by host.
using Placement = std::vector<std::vector<int>>;

class LauncherModel {
 public:
  explicit LauncherModel(const Job& job) : job_(job) {}
  virtual ~LauncherModel() = default;

  virtual std::string title() const = 0;
  virtual Severity grade(Hazard hazard) const = 0;
  virtual Settings remedy(Remedy /*remedy*/) const { return {}; }

  // Host lists.
  virtual Reading reading(Syntax syntax) const = 0;
  // Why it cannot use a name, or "".
  virtual std::string objection_to(const std::string& /*name*/) const { return ""; }
  // Whether it starts this entry without logging in. `aliases` resolve to the head's addresses.
  virtual bool is_local(const Host& host, const Machine& head, const Strings& aliases) const;
  virtual bool resolves_aliases() const { return false; }
  virtual std::string hostfile_line(const Host& host) const;
  virtual std::string hostfile_option() const { return "-f"; }
  // The file that it reads when the launch line names no hosts, or "".
  virtual std::string default_hostfile() const { return ""; }
  virtual int slots(const Host& host, const Machine* machine) const;
  // Takes the slots by host. Without a launch line there is one program, which fills them.
  Placement place(const std::vector<int>& slots) const;
  // Whether it logs in to listed hosts that get no ranks.
  virtual bool contacts_idle_hosts() const { return true; }

  // Starting the daemons.
  virtual bool uses_ssh() const { return job_.scheduler == Scheduler::none; }
  virtual Strings remote_shell() const { return {"ssh"}; }
  // The setting that chose another remote shell than ssh, and where it is set; else "".
  virtual std::string remote_shell_origin() const { return ""; }
  virtual SshTarget login_target(HostId host, HostId from) const;
  // By host, the host that starts its daemon.
  virtual HostIds parents() const { return HostIds(job_.hosts.size(), head_id); }
  virtual bool calls_back() const { return true; }
  // The name by which daemons find their parent, or "" if they are given its addresses.
  virtual std::string callback_name(HostId /*parent*/) const { return ""; }
  virtual Settings callback_remedy(const Interface& /*good*/) const { return {}; }
  virtual Daemon daemon() const { return {}; }
  // The variables that a program would see instead of the host's own.
  virtual Variables program_environment() const;
  // Whether a program named without a slash is also looked for in the working directory.
  virtual bool searches_working_directory() const { return true; }
  // Whether a missing working directory is replaced silently.
  virtual bool falls_back_to_home() const { return false; }

  // The option that passes one of the head's variables to all ranks, where that is not the default.
  virtual Settings pass_variable(const std::string& /*name*/) const { return {}; }
  virtual TrialHabits trial_habits() const { return {}; }
  // Why a trial could have a side effect that cannot be taken out of the line, or "".
  virtual std::string trial_obstacle() const { return ""; }

  // Where it keeps its session files on a host.
  virtual std::string temporary_directory(const HostSettings& host) const;

  // Moving the data.
  virtual DataPlane data_plane(bool rdma_everywhere) const = 0;
  virtual NetworkUse network_use(const Machine& machine, const HostSettings& settings,
                                 const DataPlane& plane) const = 0;
  virtual Settings network_remedy(const NetworkChoice& choice, const DataPlane& plane,
                                  const std::vector<NetworkUse>& uses) const = 0;

 protected:
  // Whether ranks beyond the slots go round in blocks of a host's slots, rather than one by one.
  virtual bool wraps_by_slots() const { return true; }
  const Job& job_;
};

// The connections that ranks on one host would open to ranks on another.
std::vector<Path> rank_paths(const DataPlane& plane, const NetworkUse& from, const NetworkUse& to);

}  // namespace cc
