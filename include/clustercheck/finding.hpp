// What judging produces.
#pragma once

#include <set>

#include "clustercheck/job.hpp"

namespace cc {

CC_ENUM(Severity, note, warning, error)

// A launcher option or variable that cures a finding.
struct Setting {
  std::string key;  // replaces the launch line's option with the same key
  Strings arguments;
  Variables variables = {};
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
  hung_mount,
  too_many_ranks,
  missing_directory,
  stack_limit,
  locked_memory,
  rdma_port,
  rdma_untested,
  fewer_cpus,
  less_memory,
  fewer_gpus
};

// What a finding and a trial launch say about each other. Each value says more than the one before.
enum class Bearing {
  none,
  cause,              // if the trial fails, this is why; a pass proves nothing
  tested_by_line,     // also, a pass of the user's own line shows that it does not stop the launch
  tested_by_traffic,  // also, any pass in which the ranks exchanged messages shows that
};

// Connections that failed on networks which the ranks might not use.
struct SuspectPaths {
  std::set<Cidr> subnets;
  std::set<std::pair<HostId, HostId>> pairs;
};

struct Detail {
  std::string label, text;
  bool is_advice = false;  // it may hold a command, which must stay fit to paste when it is wrapped
};

// Stands for the culprits in a finding's message, details and fix. It is spelled out once policy has settled
// who they are. No valid text has these bytes.
inline const std::string the_culprits = "\xff\xfe";

// A finding is folded into those that explain one of the causes it follows, on all its hosts.
struct Links {
  std::vector<Cause> explains = {}, follows = {};
  HostIds affected = {};    // hosts that it explains besides the culprits
  bool either_end = false;  // explaining one of its hosts is enough
};

// Which hosts --write-hostfile and the advice to exclude leave out: the culprits, but for these.
struct Sparing {
  HostIds hosts = {};             // they are fit to run once the others are dropped
  bool is_easily_mended = false;  // they are left out of a new list, but that is not worth advising
  bool all = false;               // the list or the command is at fault, so dropping hosts cures nothing
};

// A step of a fix that a shell can take as it stands. --write-fixes collects them.
struct Repair {
  std::string command;  // with every word from a host or a user quoted
  bool needs_root = false;
  HostIds where = {};      // empty for the culprits
  HostIds for_hosts = {};  // the culprits that it is for, if not all
};

// How sure a finding is, beside what a trial launch shows.
struct Testing {
  Bearing bearing = Bearing::none;
  SuspectPaths suspect_paths = {};      // a pass between such a pair, on none of the subnets, overrules it
  bool depends_on_environment = false;  // of the ranks, so it is at most a warning where that is not known
  // It predicts what the launcher will answer. A failed trial takes its place, and a pass drops it.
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
  bool unchecked = false;     // it says what could not be checked, not what is wrong

  // What to do.
  std::string fix = {};
  std::vector<Repair> repairs = {};
  Settings settings = {};
  Sparing spared = {};

  // Code, host and subject identify a finding from run to run, so the subject is never a measurement.
  std::string subject = {};
  // By culprit, the wrong value, where another wrong value would be news.
  std::map<HostId, std::string> states = {};

  // The attribute that it is about, and then those whose change would explain it. With `other_codes`, which
  // the same fault would get under other rules, this lets one waiver cover one cause.
  Strings attributes = {}, other_codes = {};

  Links links = {};
  Testing trial = {};
  std::string waiver = {};      // set by policy: the reason, if it is waived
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
  Finding& evidence(std::string content) { return detail("evidence", std::move(content)); }
};

// Replaces the_culprits by their names.
void spell_out_culprits(const Job& job, Finding& finding);
// With the culprits spelled out, for quoting it in another finding.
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

CC_ENUM(TrialEnding, not_run, passed, failed, undecided)

// What came of one of Evidence::trials.
struct TrialResult {
  std::string cure;  // as in its TrialLine
  TrialEnding ending = TrialEnding::not_run;
  std::string account = {};  // for the summary, as in "a trial launch of 8 ranks on 4 hosts passed"
  std::optional<Finding> failure = {};
  bool failed_while_starting = false;
  int ranks = 0, hosts = 0;
  std::map<HostId, int> ranks_by_host = {};
  bool exchanged_messages = false;
  std::string carrier = {};  // of the large messages between hosts: TCP, RDMA, both, or empty if not known
  std::set<std::pair<HostId, HostId>> pairs = {};  // that exchanged them, both ways round
  std::set<IpAddress> addresses = {};              // at either end of the ranks' connections
};

// Of hosts, each way round.
struct PairCount {
  std::size_t all = 0, tested = 0, failed = 0;
};

// One check's verdict.
struct Findings {
  std::vector<Finding> list;
  std::string skipped;     // why the check does not apply; findings override it
  std::string incomplete;  // what it could not check, beyond hosts that were not reached
  std::string coverage;
  PairCount pairs;  // that `coverage` counts, for a check between hosts
  std::vector<Reachability> networks;
  std::string hidden_by;  // a shell or container runtime that keeps the ranks' environment from being known
  Strings unseen;   // a sentence for each part of the user's launch or image that could not be looked at
  Strings caveats;  // other sentences for the summary
  std::vector<TrialResult> trials;
  std::vector<LinkSpeed> speeds;
  std::vector<Cause>
      settled;  // this check has looked into them, so other checks' notes about them are dropped

  // The reference is valid until the next call.
  Finding& add(std::string code, Severity severity, HostIds hosts, std::string message) {
    return list.emplace_back(Finding{std::move(code), severity, std::move(hosts), std::move(message)});
  }
};

}  // namespace cc
