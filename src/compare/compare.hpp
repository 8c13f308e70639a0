// The comparator. It compares hosts with each other, with their class's rules and with a baseline.
#pragma once

#include "clustercheck/check.hpp"
#include "model/outcome.hpp"
#include "model/snapshot.hpp"

namespace cc {

struct NodeClass {
  std::string name;
  HostIds hosts;
  Variables expected;  // by attribute name
};

// What the hosts are compared with.
struct Standards {
  std::vector<NodeClass> classes;  // a host belongs to the first class that lists it
  Variables expected;              // for every listed host, unless its class says otherwise
  std::string max_down;            // as --max-down gives it
  Reference reference;
  const Snapshot* baseline = nullptr;
  bool is_subset = false;       // the baseline's other hosts were not asked for, so they are not gone
  bool allows_updates = false;  // drift that patches explain is only a warning
  bool is_as_saved =
      false;  // the snapshot is a file, judged for its own hosts and launcher, so it should be whole

  // Each host's class; null for a host without a class.
  std::vector<const NodeClass*> classes_by_host(std::size_t host_count) const;
};

AttributeTable tabulate(const Cluster& cluster, const std::vector<const Check*>& checks);

// By attribute, the hosts that differ from their class or its rules.
using Outliers = std::map<std::string, std::set<HostId>>;
Outliers compare_hosts(const Cluster& cluster, const AttributeTable& table, const Standards& standards,
                       Findings& findings);
// An expected value that a host does not report must not pass. `gathered` has the traits to look at, each
// with the hosts whose facts did not arrive, which are reported as gaps instead.
void find_unverified_expectations(const Cluster& cluster, const AttributeTable& table,
                                  const Standards& standards, const Groups<std::string>& gathered,
                                  Findings& findings);
// Returns the baseline's attributes that could not be compared.
Strings compare_with_baseline(const Cluster& cluster, const AttributeTable& table, const Standards& standards,
                              Findings& findings);
void judge_capacity(const Cluster& cluster, const Standards& standards, Findings& findings);
void compare_links(const Cluster& cluster, const Snapshot& baseline, Findings& findings);

std::vector<HostGroup> group_hosts(const Cluster& cluster, const AttributeTable& table,
                                   const Standards& standards, const Outliers& outliers);

// Shared by the comparisons.
constexpr std::size_t most_changes_shown = 3;
bool same_value(const Column& column, const std::string& value, const std::string& reference);
bool meets_expectation(const Column& column, const std::string& value, const std::string& expected);
// Why no value can meet these bounds, or "".
std::string flaw_in_expectation(const Column& column, const std::string& expected);
// Whether a run of this kind compares attributes of that scope with a baseline.
bool is_compared(Scope scope, Mode mode);
// Whether the value is a later version, or an inventory in which no item is gone or older.
bool is_update(const Trait& trait, const std::string& old, const std::string& now);
// Adds a detail each for the items of an inventory that were added, changed and removed.
void list_changed_items(const std::string& old, const std::string& now, Finding& finding);
// Makes the attribute the finding's subject.
void set_attribute(const Column& column, Finding& finding);
// The value that most of the hosts have, the earliest host's on a tie; null if none has one.
const Column::Entry* usual_entry(const Column& column, const HostIds& hosts);
// For a list, only the lines that `other` lacks.
std::string display_value(const std::string& value, const std::string& other);

}  // namespace cc
