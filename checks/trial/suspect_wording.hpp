// The words for the settings that experiments have changed.
#pragma once

#include "clustercheck/check.hpp"
#include "trial/record/record.hpp"

namespace cc::checks::trial {

constexpr std::size_t most_listed = 4;
// As in "a, b, c and 4 more".
std::string list_of(Strings items);
std::string name_without_value(const Suspect& one);

class SuspectWording {
 public:
  explicit SuspectWording(const Cluster& cluster) : cluster_(cluster), inquiry_(cluster.trial.inquiry) {}

  const Suspect& suspect(int position) const { return inquiry_.suspects[static_cast<std::size_t>(position)]; }
  // The head has no login, so a variable of all the nodes' logins counts too.
  bool is_on_all_hosts(const Suspect& one) const;
  // As in "UCX_TLS=rc in a login on node2".
  std::string with_place(const Suspect& one) const;
  Strings describe_all(const Changes& changes) const;
  // As in "without --mca coll self".
  std::string describe_changes(const Changes& changes) const;
  // As in "without it", or "with the other hosts' value".
  std::string with_the_change(const Changes& changes) const;
  std::string fix_for(const Suspect& one) const;

 private:
  const Cluster& cluster_;
  const Inquiry& inquiry_;
};

}  // namespace cc::checks::trial
