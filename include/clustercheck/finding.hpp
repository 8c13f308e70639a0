// What judging produces: findings, each with its culprits (the hosts at fault), its evidence and its fix.
#pragma once

#include <set>

#include "clustercheck/job.hpp"
#include "lib/program/deaths.hpp"

namespace cc {

CC_ENUM(Severity, note, warning, error)

// A launcher option or variable that cures a finding.
struct Setting {
  std::string key;  // replaces the launch line's option with the same key
  Strings arguments;
  Variables variables = {};
  // Instead of both, one of these.
  RuntimeChange runtime_change = {};    // other options for the container runtime
  std::vector<int> dropped_words = {};  // the positions of an option that the launch line is to do without
  bool unsets_variable = false;         // the launch is to do without the variable that `key` names

  // The option's value is a list, which gets the NAME=VALUE entries of the option that it replaces.
  bool keeps_assignments = false;

  bool takes_away() const { return !dropped_words.empty() || unsets_variable; }
};
using Settings = std::vector<Setting>;

// Kinds of fault that show up again as other findings.
enum class Cause {
  name_lookup,
  head_lookup,
  slow_resolver,
  network,
  identity,
  duplicate_name,
  login,
  silent_host,
  hung_mount,
  too_many_ranks,
  too_few_slots,
  missing_directory,
  other_image,
  other_library,
  stack_limit,
  locked_memory,
  rdma_port,
  rdma_untested,
  fewer_cpus,
  less_memory,
  fewer_gpus,
  broken_system,
  broken_mpi
};

// What a finding and a trial launch say about each other. Each value says more than the one before.
enum class Bearing {
  none,
  cause,              // the finding explains a failed trial; a pass proves nothing
  tested_by_line,     // also, if the user's own line passes, the fault does not stop the launch
  tested_by_traffic,  // also, any trial in which the ranks exchanged messages proves that
};

// Connections that failed on networks which the ranks might not use.
struct SuspectPaths {
  std::set<Cidr> subnets;
  std::set<std::pair<HostId, HostId>> pairs;
};

struct Detail {
  std::string label, text;
  bool is_advice = false;  // the text may hold a command, which must stay fit to paste when wrapped
};

// Stands for the culprits in a finding's message, details and fix. Their names replace it once the verdict
// has settled who they are. No valid text has these bytes.
inline const std::string the_culprits = "\xff\xfe";

// For a finding that may be about an image or about hosts: where its fault is, and where its fix is typed.
inline std::string place_of_fault(const Job& job) {
  return job.mode == Mode::image ? "in the image" : "on " + the_culprits;
}
inline std::string fix_by_root(const Job& job, const std::string& command) {
  return (job.mode == Mode::image ? "in the image: " : "there, as root: ") + command;
}

// Ties effects to causes, so that one fault is reported once. For example, a finding that follows
// Cause::login is folded into the findings that explain Cause::login, if they cover all its hosts.
struct Links {
  std::vector<Cause> explains = {}, follows = {};
  HostIds affected = {};    // further hosts, besides the culprits, whose findings this finding explains
  bool either_end = false;  // fold this finding even if only one of its hosts is explained
  // It shows where a running job is stuck, and not why. Any fault that would stop a launch there explains it.
  bool is_symptom = false;
  bool is_suffered = false;  // a running job is seen to be stuck on this fault, or on an effect of it
  bool slows_job = false;    // a running job is seen to suffer from it, even while that advances
};

// --write-hostfile, and the advice to exclude hosts, drop a finding's culprits. These are the exceptions.
struct Sparing {
  HostIds hosts = {};             // culprits that are fit to run once the others are dropped
  bool is_easily_mended = false;  // a new list drops the culprits, but the report does not advise one
  bool all = false;               // the list or the command is at fault, so dropping hosts cures nothing
  // Only a host that the launcher has to reach can have the fault, so the head does not show that any is free
  // of it.
  bool needs_remote_twin = false;
};

// A step of a fix that a shell can take as it stands. --write-fixes collects them.
struct Repair {
  std::string command;  // with every word from a host or a user quoted
  bool needs_root = false;
  HostIds where = {};      // the hosts to run it on; empty for the culprits
  HostIds for_hosts = {};  // the culprits that it is for, if not all
};

// How sure a finding is, and how the result of a trial launch changes it.
struct Testing {
  Bearing bearing = Bearing::none;
  // A trial overrules the finding if it passes between one of these pairs, and on none of these subnets.
  SuspectPaths suspect_paths = {};
  bool depends_on_environment = false;  // then it is at most a warning if the ranks' environment is unknown
  // The finding predicts what the launcher will answer. A failed trial replaces it, and a pass drops it.
  bool is_forecast = false;
  std::string doubt = {};  // why the real job may run all the same; an error then becomes a warning
};

// docs/writing-a-check.md says when each part is needed.
struct Finding {
  // What is wrong.
  std::string code;
  Severity severity = Severity::error;
  HostIds hosts;  // the culprits
  std::string message;
  std::vector<Detail> details = {};
  HostIds seen_from = {};
  Strings absent_hosts = {};  // culprits that are not part of the job
  std::string file = {};      // for a finding about a script, or about a line of the program
  int line = 0;
  std::optional<Death> death = {};  // of a rank; the verdict adds what its signal points to
  bool unchecked = false;           // it says what could not be checked, not what is wrong
  bool lets_job_run = false;        // even as an error, it does not say that the job would fail

  // What to do.
  std::string fix = {};
  std::vector<Repair> repairs = {};
  Settings settings = {};
  Sparing spared = {};

  // Code, host and subject identify a finding from run to run, so the subject is never a measurement.
  std::string subject = {};
  // Each culprit's wrong value. Set it if --state should report a change to another wrong value.
  std::map<HostId, std::string> states = {};

  // These let one waiver cover one cause. `attributes` has the finding's own attribute, then any attributes
  // whose change would explain it. `other_codes` has the codes that other rules give to the same fault.
  Strings attributes = {}, other_codes = {};

  Links links = {};
  Testing trial = {};
  std::string waiver = {};      // set by the verdict: the reason, if the finding is waived
  bool waiver_spreads = false;  // that waiver also covers other findings about the same attribute

  std::string check() const { return before(code, "."); }
  Finding& detail(std::string label, std::string content) {
    if (!content.empty()) details.push_back({std::move(label), std::move(content)});
    return *this;
  }
  // For a finding that bears on the launch only when it is an error.
  void stops_launch(Bearing bearing) {
    trial.bearing = severity == Severity::error ? bearing : Bearing::none;
  }
  // For an error that something else contradicts.
  void lower_to_warning(std::string reason) {
    if (severity != Severity::error) return;
    severity = Severity::warning;
    detail("but", std::move(reason));
  }
  Finding& evidence(std::string content) { return detail("evidence", std::move(content)); }
};

// Replaces the_culprits by their names.
void spell_out_culprits(const Job& job, Finding& finding);
// The message with the culprits spelled out, to be quoted in another finding.
std::string message_of(const Job& job, Finding finding);

// Who reached whom on one network, with hosts that behave alike grouped.
struct Reachability {
  struct Cell {
    int passed = 0, failed = 0;
  };
  std::string network;
  std::vector<HostIds> groups;
  std::vector<std::vector<Cell>> cells;  // [from group][to group]
};

// One host's link, at its best against any partner. Zero where that was not measured.
struct LinkSpeed {
  HostId host = 0;
  std::string device;
  bool is_rdma = false;
  double megabits_out = 0, megabits_in = 0;
  double resent_share = 0;
  std::int64_t round_trip_us = 0;
  bool is_slow = false;
};

// Processes of a running job that do the same.
struct ProcessGroup {
  std::string sentence;  // as in "rank 2 on node2 waits to open /scratch/results.fifo"
  HostIds hosts = {};
  std::vector<int> ranks = {};
  std::string call = {}, function = {}, file = {};  // with --stacks
  int line = 0;
};

// What --hung saw of the job.
struct JobPicture {
  JobState state = JobState::quiet;
  bool has_all_ranks = false;
  bool shows_progress = false;  // it advances, or a rank is seen to compute
  bool all_ranks_wait = false;  // each is seen to stay in one wait for the others, or for the launcher
  bool may_compute = false;
  bool is_suspended = false;         // the launcher is stopped, or all ranks are, which somebody has meant
  bool is_probably_stuck = false;    // no rank can advance, but a warning says what else could explain that
  std::string mark;                  // stays the same for as long as no rank that waits has moved
  bool is_overdue = false;           // its start has had more time than a slow login takes
  bool has_lost_connection = false;  // the ranks have said so themselves
  HostIds awaited_hosts;             // the launch is seen to wait for their daemons or ranks
  int ranks = 0, expected_ranks = 0;
  HostIds with_daemon, with_ranks;
  std::string title;                 // as in "mpirun (process 812 on head) started 12 min ago"
  std::vector<Detail> progress;      // how far the launch got
  std::vector<ProcessGroup> groups;  // the odd ones first, and the largest last
  Strings unseen;                    // of its processes
  std::string output_file;
  Strings decisive_lines;  // of that file
};

// Counts pairs of hosts. A to B and B to A are two pairs.
struct PairCount {
  std::size_t all = 0, tested = 0, failed = 0;
};

// All that Check::judge reports.
struct Findings {
  std::vector<Finding> list;
  std::string skipped;     // why the check does not apply; findings override it
  std::string incomplete;  // what it could not check, beyond hosts that were not reached
  std::string found;  // for the report of a run that passes, in one line, as in "16 cores and 32 threads"
  std::string coverage;
  PairCount pairs;  // the numbers behind `coverage`, for a check between hosts
  std::vector<Reachability> networks;
  std::string hidden_by;  // a shell or container runtime that keeps the ranks' environment from being known
  Strings unseen;   // a sentence for each part of the user's launch or image that could not be looked at
  Strings caveats;  // other sentences for the summary
  std::optional<JobPicture> running_job;
  std::vector<LinkSpeed> speeds;
  std::vector<Cause> settled;  // this check has looked into these, so other checks' notes on them are dropped

  // The reference is valid until the next call.
  Finding& add(std::string code, Severity severity, HostIds hosts, std::string message) {
    return list.emplace_back(Finding{std::move(code), severity, std::move(hosts), std::move(message)});
  }
};

}  // namespace cc
