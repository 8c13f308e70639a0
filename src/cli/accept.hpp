// --accept: the baseline's file, from locking it to replacing it.
#pragma once

#include "model/snapshot.hpp"

namespace cc {

struct Accepted {
  Snapshot baseline;  // as it is now
  Strings account;    // sentences for the user
};

// Runs that overlap take turns, so that none loses another's hosts. Throws Error, and then leaves the file.
Accepted accept_into_file(const std::string& path, const Snapshot& run);

}  // namespace cc
