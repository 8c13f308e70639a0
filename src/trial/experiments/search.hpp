// The searches choose the next experiments by the results so far. They draw no conclusion for the report:
// the check `trial` does that from the record, so a search may be cut short at any launch.
#pragma once

#include "trial/record/inquiry.hpp"

namespace cc {

struct Observation {
  bool has_passed = false;
  std::string symptom = {};  // the same for launches that fail in the same way
};

// Launches the variations side by side. No two of them share a host.
using Launches = std::function<std::vector<Observation>(const std::vector<Variation>&)>;

// A launch that is known to fail.
struct FailingLaunch {
  HostIds hosts;  // as in Variation
  std::string symptom;
};

// Finds the hosts without which a launch runs.
class HostSearch {
 public:
  HostSearch(HostIds hosts, Launches launches) : hosts_(std::move(hosts)), launches_(std::move(launches)) {}

  // Looks for any part of the list that runs, and first leaves out the hosts that look guilty.
  void find_good_hosts(const HostIds& guess);
  // Tries the other hosts beside good ones, and confirms the result.
  void find_culprits();

  HostIds good, culprits;
  std::optional<FailingLaunch> smallest_failure;  // among the parts with several hosts
  bool pass_only_alone = false;                   // there are just two hosts, and each runs without the other
  bool failure_recurs = true;

 private:
  std::vector<bool> which_pass(const std::vector<HostIds>& parts);
  bool passes(const HostIds& part) { return which_pass({part}).front(); }
  bool find_good_among(const std::vector<HostIds>& parts);
  void find_good_pair(const HostIds& sample);
  void sift();
  void confirm();
  bool find_failing_pair();
  bool blame_pair(const HostIds& pair);
  void repeat_failures();

  HostIds hosts_;
  Launches launches_;
  HostIds guessed_pair_;
  std::set<HostIds> failed_;
  std::map<HostId, HostId> partners_;  // for each culprit, the good host beside which it failed
};

// Finds the fewest of the suspects whose change makes the launch pass, and repeats the pass and the failure.
// Of several such sets it takes the one that comes first in `suspects`. `part` is quicker to launch than
// `whole`, and may be the same. Returns none if it found none.
Changes search_settings(const Changes& suspects, const FailingLaunch& part, const FailingLaunch& whole,
                        const Launches& launches);

// The least count from 1 to `most` that is enough. `most` must be known to be enough, and 0 not to be.
inline std::size_t least_count(std::size_t most, const std::function<bool(std::size_t)>& is_enough) {
  for (std::size_t too_few = 0; too_few + 1 < most;) {
    const std::size_t middle = (too_few + most) / 2;
    (is_enough(middle) ? most : too_few) = middle;
  }
  return most;
}

// Hosts or changes, in runs of nearly equal length.
inline std::vector<std::vector<int>> cut_into(std::size_t runs, const std::vector<int>& items) {
  std::vector<std::vector<int>> parts(std::min(runs, items.size()));
  for (std::size_t index = 0; index < items.size(); ++index)
    parts[index * parts.size() / items.size()].push_back(items[index]);
  return parts;
}

inline std::vector<int> first_few(std::vector<int> items, std::size_t count) {
  items.resize(std::min(count, items.size()));
  return items;
}

inline std::vector<int> joined(std::vector<int> items, const std::vector<int>& more) {
  append(items, more);
  sort_unique(items);
  return items;
}

}  // namespace cc
