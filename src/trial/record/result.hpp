// How a trial launch ended.
#pragma once

#include "clustercheck/finding.hpp"

namespace cc {

CC_ENUM(TrialEnding, not_run, passed, failed, undecided)

// What came of one of TrialRecord::lines.
struct TrialResult {
  std::string cure;  // as in its TrialLine
  TrialEnding ending = TrialEnding::not_run;
  std::string account = {};  // for the summary, as in "a trial launch of 8 ranks on 4 hosts passed"
  std::optional<Finding> failure = {};
  std::string objection = {};  // as in its TrialLine
  std::vector<Finding> warnings =
      {};  // of a trial that passed: calls that did not work, and CPUs that are shared
  bool failed_while_starting = false;
  int ranks = 0, hosts = 0;
  std::map<HostId, int> ranks_by_host = {};
  bool exchanged_messages = false;
  bool was_flattened = false;  // the head started every daemon, although the real launch would use a tree
  std::string carrier = {};    // of the large messages between hosts: TCP, RDMA, both, or empty if not known
  std::set<std::pair<HostId, HostId>> pairs = {};  // hosts that exchanged large messages, both ways round
  std::set<IpAddress> addresses = {};              // at either end of the ranks' connections
};

}  // namespace cc
