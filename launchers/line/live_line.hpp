// The launch line as it was typed, from what /proc shows of a running launcher.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

struct LiveLine {
  Strings words;
  Variables variables;
};

// Where the launcher was started, given where it is now.
std::string starting_directory(const LiveLine& live, const std::string& program, const std::string& current);

// Undoes what launchers do to their own words and environment. `program` is the file that the process
// executes. The process's directory and PATH must be this one's. `known_hosts` are names that are surely
// hosts.
LiveLine restore_line(LiveLine live, const std::string& program, const Strings& known_hosts);

}  // namespace cc
