// A starter: the part of a launcher that starts the ranks. It owns detection, options, host lists, the
// daemon and the launch tree. Pure: answers depend on the Job and the arguments only.
#pragma once

#include "clustercheck/data_plane.hpp"
#include "clustercheck/launch_options.hpp"
#include "clustercheck/scheduler.hpp"
#include "lib/ssh/openssh.hpp"

namespace cc {

// A condition that stops some launchers and not others.
enum class Hazard {
  listed_twice,      // one machine under two names
  same_first_label,  // listed names that differ only in their domain
  same_hostname,     // two machines call themselves the same
  unusable_name,     // a name that Starter::objection_to rejects
  localhost_listed,  // among remote hosts
  ranks_over_slots,
  ranks_over_max_slots,
  ranks_over_cores,
  other_shell_family,  // sh on one side of a login, csh on the other
  running_as_root,
  tmp_unusable,
  no_interpreter_line,  // a script without #!
};

// A change to the launch that a check may suggest. Starter::remedy gives the launcher's options for it.
enum class Remedy {
  keep_domains,
  odd_names,
  flat_launch,
  oversubscribe,
  unbind,
  bind_to_cores,  // whichever CPUs the launcher itself is kept to
  map_by_host,    // one rank to each host in turn; none if the line does so already
  probe_shell,
  use_prefix,
  name_daemon,  // by its path on the head
  allow_root,
  windows_over_tcp,
  pass_library_path,  // give the daemons the head's library path
  use_loopback        // on a host that has no other device
};

// How a launcher takes a piece of host-list syntax.
struct Reading {
  Severity severity = Severity::note;
  std::string consequence;  // completes "Open MPI ..."; empty if the syntax is read as it is meant
  bool is_silent = false;   // the job may run, but not as asked
};

// The program that the launcher starts on each host, and that starts the ranks there, such as orted.
struct Daemon {
  std::string name = {};                // empty if no daemon is started
  std::string path = {};                // empty if it is looked up in the non-interactive PATH
  std::string prefix = {};              // of the head's installation
  Variables variables = {};             // the daemon gets these from the head, not from a login
  bool prefix_applies = false;          // the prefix's bin and lib go in front of the search paths
  bool prefix_may_be_default = false;   // the build may apply the prefix unasked; only the teller knows
  std::string teller = "ompi_info";     // a program in the prefix that describes the build
  bool asks_first_nodes_shell = false;  // all nodes are taken to have the first node's shell, not the head's
  std::string library_path = {};        // the launcher puts this in front of a login's library path
  bool is_unknown = false;              // the launcher has one, and the head does not show which
  std::string stray_path = {};          // of such a daemon, on the head, where the launcher may not look
};

struct RemoteShell {
  Strings command = {"ssh"};
  std::string origin = {};       // the setting that chose another command, and where it is set
  Strings extra_arguments = {};  // the end of `command`, which has a setting of its own
};

// How daemons find the host that started them.
struct Callback {
  std::string name = {};  // empty if the daemons are given addresses instead
  PortRange ports = {};
  bool takes_all_ports = false;  // the launcher itself listens on every port of the range
};

// How a launcher behaves, whatever the job.
struct Habits {
  std::string command = "mpirun";
  std::string hostfile_option = "-f";
  Family family = Family::unknown;         // the MPI whose programs it starts; unknown if any will do
  bool resolves_aliases = false;           // to find the head among the listed names
  bool contacts_idle_hosts = true;         // it logs in to listed hosts that get no ranks
  bool calls_back = true;                  // its daemons connect to the host that started them
  bool searches_working_directory = true;  // for a program that is named without a slash
  bool falls_back_to_home = false;         // silently, where the working directory is missing
  bool wraps_by_slots = true;  // once all slots are full, each host gets its slots again, not just one rank
  bool forwards_user_parameters = false;   // the head's ~/.openmpi reaches all ranks
  std::string own_scheduler = {};          // the name of the scheduler that it is part of, and needs a job of
  bool daemons_need_shell_client = false;  // a daemon dies without ssh or rsh, even if it starts no other
};

// This word stands for a random number, by which the trial recognises its daemons.
constexpr const char* mark_number_word = "@MARK@";

// What a trial launch must know of a launcher.
struct TrialHabits {
  std::string size_variable;       // tells a rank the size of the job
  Strings libraries;               // its own MPI library, by path or by name, the likeliest first
  Strings mark_variables;          // variables whose values end up in the daemons' command lines
  Strings mark_option = {};        // or else an option that the daemons get too, ending in mark_number_word
  Strings one_rank_per_host = {};  // the options for this layout, given a host list with one slot each
  Variables variables = {};        // these let the launcher end a trial quickly
  std::string task_variable = {};  // has a rank's number, where programs come from a table of tasks
  std::string hosts_option = {};   // keeps the ranks on given hosts, where the launcher would pick its own

  // The settings that give RemoteShell::extra_arguments. The trial sets the first and drops the rest.
  Strings shell_argument_names = {};
  bool shell_arguments_reach_tree = true;       // logins from node to node get those arguments too
  bool cuts_shell_arguments_at_equals = false;  // the launcher cuts them at = as it hands them down the tree

  // What daemons and ranks read on their own host, where the head cannot withhold it.
  Strings login_variables = {};  // prefixes of their names
  bool reads_parameter_files = false;

  // A scheduler's PMIx plugin can let a rank out of MPI_Init while others are still inside. In Open MPI, a
  // rank that is still inside crashes when a message reaches it.
  bool init_may_lack_barrier = false;

  // For experiments.
  std::string host_count_option = {};  // needed beside a list that has only some of an allocation's hosts
  std::string agent_variable = {};     // names the command that starts a daemon, unless the user has set that
};

// Rank counts by program, then by host.
using Placement = std::vector<std::vector<int>>;

class Starter {
 public:
  Starter(const Job& job, Habits own_habits) : habits(std::move(own_habits)), job_(job) {}
  virtual ~Starter() = default;

  const Habits habits;

  virtual std::string title() const = 0;
  virtual Severity grade(Hazard hazard) const = 0;
  virtual Settings remedy(Remedy /*remedy*/) const { return {}; }
  // What only this starter knows to be wrong with a launch.
  virtual std::vector<Finding> objections(const Library& /*library*/) const { return {}; }

  // Host lists.
  virtual Reading reading(Syntax syntax) const = 0;
  // Why the launcher cannot use a host name, or "".
  virtual std::string objection_to(const std::string& /*name*/) const { return ""; }
  // Whether the launcher starts this host without a login. `aliases` resolve to the head's addresses.
  virtual bool is_local(const Host& host, const Machine& head, const Strings& aliases) const;
  virtual std::string hostfile_line(const Host& host) const;
  // The file that the launcher reads when the launch line names no hosts, or "".
  virtual std::string default_hostfile() const { return ""; }
  // Whether the launcher finds the scheduler's hosts by itself.
  virtual bool reads_allocation() const { return true; }
  // `machine` is null before the hosts are reached.
  virtual int slots(const Host& host, const Machine* machine) const;
  // Takes the slots by host. Without a launch line there is one program, which fills them.
  virtual Placement place(const std::vector<int>& slots) const;

  // The daemons.
  virtual bool uses_ssh() const;
  // Whether it is sure to have the job's scheduler start its daemons or ranks.
  virtual bool asks_scheduler() const { return !uses_ssh(); }
  // The setting for which it uses ssh although the job's scheduler could start its daemons, or "".
  virtual std::string reason_for_ssh() const { return ""; }
  virtual RemoteShell remote_shell() const { return {}; }
  virtual SshTarget login_target(HostId host, HostId from) const;
  // By host, the host that starts its daemon.
  virtual HostIds parents() const { return HostIds(job_.hosts.size(), head_id); }
  virtual Callback callback(HostId /*parent*/) const { return {}; }
  // Whether the daemons can call back over IPv6, as this launcher was built. All can over IPv4.
  virtual bool has_ipv6() const { return true; }
  virtual bool listens_on(const Machine& /*machine*/, const Interface& /*interface*/) const { return true; }
  virtual Settings callback_remedy(const Interface& /*good*/) const { return {}; }
  // Keeps the launcher and its daemons on these ports.
  virtual Settings port_remedy(PortRange /*ports*/) const { return {}; }
  virtual Daemon daemon() const { return {}; }
  // Where the launcher keeps its session files on a host.
  virtual std::string temporary_directory(const HostSettings& host) const;

  // The ranks' environment.
  // The variables that a program would see instead of the host's own.
  virtual Variables program_environment() const;
  // The option that gives all ranks a variable.
  virtual Setting set_variable(const std::string& name, const std::string& value) const {
    return {name, {}, {{name, value}}};
  }
  Settings set_variables(const Variables& variables) const {
    Settings settings;
    for (const auto& [name, value] : variables) settings.push_back(set_variable(name, value));
    return settings;
  }
  // The same, where the launcher itself must not get that value.
  virtual Settings set_for_ranks(const std::string& name, const std::string& value) const {
    return without(Settings{set_variable(name, value)},
                   [](const Setting& one) { return one.arguments.empty(); });
  }
  // The option that passes on a variable of the head, where that is not the default.
  virtual Settings pass_variable(const std::string& /*name*/) const { return {}; }

  // Trial launches.
  virtual TrialHabits trial_habits() const { return {}; }
  // Why the launcher would not start a harmless trial, or "".
  virtual std::string trial_obstacle() const { return ""; }
  // Settings that often get a launch past a fault of unknown cause, the mildest first.
  virtual Settings ways_around() const { return {}; }

  // How a host would start one of the launch line's programs.
  Launching launching(const Program& program) const;
  // What a rank on a host would see: its login's variables, and the starter's on top.
  Variables rank_variables(const HostSettings& host) const;

 protected:
  // A setting of the launcher's own, from its options or else from the head's environment.
  std::string setting(std::initializer_list<const char*> names) const;
  // Hands out each program's ranks, with at most `capacity` for a host until all are full.
  Placement fill(std::vector<int> capacity, const std::vector<Program>& programs) const;

  const Job& job_;
};

// A starter's entry in all_starters().
struct StarterKind {
  std::string name;  // for --mpi and in reports
  std::unique_ptr<Starter> (*make)(const Job& job);
  Grammar grammar = {};
  // Whether the output of `--version` is this launcher's; if so, fills in the version. Null for a launcher
  // that is known by its command's name.
  bool (*recognise)(std::string_view version_text, Launcher& launcher) = nullptr;
  Strings commands = {};  // further names under which it is installed
  // Asks the head for whatever else the starter must know. The launcher's path may be empty.
  void (*examine)(Launcher& launcher, const Scheduler& scheduler) = nullptr;
  SettingSources settings = {};                         // the settings that the launcher reads
  Strings (*setting_files)(const Launcher&) = nullptr;  // the files in which it and its library find them
  Library (*library)(const Launcher&) = nullptr;        // its own MPI library, as far as it tells
  Strings (*option_files)(const Launcher&) = nullptr;   // files from which it takes options unasked
  std::map<std::string, TextKind> facts = {};  // the keys that `examine` gives Launcher::facts, for redaction
};

// In the order of launchers/meson.build.
const std::vector<StarterKind>& all_starters();
// Throws Error for an unknown name.
const StarterKind& starter_kind(const std::string& name);
// The starter keeps a reference to the job.
inline std::unique_ptr<Starter> make_starter(const Job& job) {
  return starter_kind(job.launcher.kind).make(job);
}

constexpr const char* would_submit_a_job = "outside an allocation, the launch would submit a job";

}  // namespace cc
