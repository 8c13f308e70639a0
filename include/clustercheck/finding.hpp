// What judging produces.
#pragma once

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
  missing_directory
};

struct Detail {
  std::string label, text;
};

struct Finding {
  std::string code;
  Severity severity = Severity::error;
  HostIds hosts;  // the culprits
  std::string message;
  std::vector<Detail> details = {};
  std::string fix = {};
  Settings settings = {};
  HostIds seen_from = {};
  Strings absent_hosts = {};  // culprits that are not part of the job

  // Code, host and subject identify a finding from run to run, so the subject is never a measurement.
  std::string subject = {};
  // By culprit, the wrong value, where another wrong value would be news.
  std::map<HostId, std::string> states = {};

  // A finding is folded into those that explain one of the causes it follows, on all its hosts.
  std::vector<Cause> explains = {}, follows = {};
  HostIds affected = {};    // hosts it explains besides the culprits
  bool either_end = false;  // explaining one of its hosts is enough

  HostIds spared = {};        // culprits that are fit to run once the others are dropped
  bool about_launch = false;  // the list or the command is at fault; dropping hosts cures nothing
  bool unchecked = false;     // it says what could not be checked, not what is wrong
  std::string waiver = {};    // the reason, if it is waived

  std::string check() const { return before(code, "."); }
  Finding& detail(std::string label, std::string content) {
    if (!content.empty()) details.push_back({std::move(label), std::move(content)});
    return *this;
  }
  Finding& evidence(std::string content) { return detail("evidence", std::move(content)); }
};

// Who reached whom on one network, with hosts that behave alike grouped.
struct Reachability {
  struct Cell {
    int passed = 0, failed = 0;
  };
  std::string network;
  std::vector<HostIds> groups;
  std::vector<std::vector<Cell>> cells;  // [from group][to group]
};

// One check's verdict.
struct Findings {
  std::vector<Finding> list;
  std::string skipped;     // why the check does not apply; findings override it
  std::string incomplete;  // what it could not check, beyond hosts that were not reached
  std::string coverage;
  std::vector<Reachability> networks;

  // The reference is valid until the next call.
  Finding& add(std::string code, Severity severity, HostIds hosts, std::string message) {
    return list.emplace_back(Finding{std::move(code), severity, std::move(hosts), std::move(message)});
  }
};

}  // namespace cc
