// --accept: which hosts may go into the baseline, and its file, from locking it to replacing it.
#pragma once

#include "model/outcome.hpp"
#include "model/snapshot.hpp"

namespace cc {

struct Accepted {
  Snapshot baseline;     // as it is now
  Strings account;       // sentences for the user
  bool is_whole = true;  // no host was refused
};

// `outcome` is the run's, judged against the old baseline. Runs that overlap take turns, so that none loses
// another's hosts. Throws Error, and then leaves the file.
Accepted accept_into_file(const std::string& path, const Snapshot& run, const Outcome& outcome);

}  // namespace cc
