// The hosts that a launch would use: from its line, its launcher's defaults, or the allocation.
#pragma once

#include "job/draft.hpp"
#include "job/host_list.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

// Reads a hostfile, and notes its name and quirks in the job. Throws Error.
HostList read_hostfile(const std::string& path, const Allocation& allocation, Draft& draft);

// The hosts of all programs together; none if the launch stays on the head. Also fills in Program::hosts
// for programs that have their own list. Throws Error.
HostList hosts_of_launch(const LaunchLine& line, const Allocation& allocation, Draft& draft);

}  // namespace cc
