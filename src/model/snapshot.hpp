// A run's job and evidence, which is all that judging needs. docs/formats.md describes the file.
#pragma once

#include "clustercheck/attribute.hpp"
#include "clustercheck/evidence.hpp"
#include "clustercheck/run_options.hpp"
#include "trial/record/record.hpp"

namespace cc {

// One attribute across the hosts.
struct Column {
  struct Entry {
    std::string value;
    std::string shown;  // empty unless all its hosts show it alike
    HostIds hosts;
    int hosts_moved_on = 0;  // in a baseline: how many hosts had this value until --accept gave them another
    CC_FIELDS(value, shown, hosts, hosts_moved_on)
  };
  OwnWord<> name, label;
  Scope scope = Scope::hardware;
  std::vector<Entry> values;
  CC_FIELDS(name, label, scope, values)

  const Trait* trait = nullptr;  // null in a loaded snapshot
  std::vector<int> entry_of;     // by host; -1 where it has no value
  std::map<HostId, std::string> shown_by_host = {};
  bool is_harmless = false;
  void index_hosts(std::size_t host_count);
  const Entry* at(HostId host) const { return entry_of[host] < 0 ? nullptr : &values[entry_of[host]]; }
};
using AttributeTable = std::vector<Column>;

struct Snapshot {
  std::int64_t taken = 0;  // seconds since 1970
  std::int64_t duration_ms = 0;
  Job job;
  RunOptions options = {};
  std::map<std::string, int> checks = {};  // those that ran, with the version of their facts
  Strings unfinished = {};                 // those that the deadline cut short
  Evidence evidence = {};
  AttributeTable attributes = {};
  Variables failed_plans = {};  // by check, what it threw while it planned its tasks
  TrialRecord trial = {};
};

// A change to every string of a snapshot's file, by its kind.
struct Rewriting {
  Rewrite rewrite;
  std::function<Shape(const std::string& name)> shape_of_facts, shape_of_attribute;
};

std::string write_snapshot(const Snapshot& snapshot, const Rewriting& rewriting = {});
// Throws Error, naming the file and the cause.
Snapshot read_snapshot(std::string_view content, const std::string& path);

}  // namespace cc
