// For --hung: from the options to a snapshot of the job that they mean.
#pragma once

#include "cli/criteria.hpp"

namespace cc {

// On a host without a launcher, the user's one running job is meant. Throws BadUsage if there are several.
Options with_job_chosen(Options options);

// For a job whose launchers run on this host. Of several, the one that is worst off is taken.
Snapshot gather_beside_launcher(const Criteria& criteria, Clock::time_point began);

// A look in a process of its own, which may take on the job's directory and variables, hang or crash.
struct Look {
  std::optional<Snapshot> snapshot;
  std::string failure;  // empty if the job has simply not started yet
};
// Takes the looks side by side. They are broken off when `is_needless` says so.
std::vector<Look> take_looks(const std::vector<std::function<Snapshot()>>& gatherers, Millis limit,
                             const std::function<bool()>& is_needless = {});

// Of a snapshot that has a running job.
JobPicture picture_in(Snapshot& snapshot, const Criteria& criteria);

}  // namespace cc
