// The hosts that a launch would use: from its line, its launcher's defaults, or the allocation.
#pragma once

#include "job/draft.hpp"
#include "job/host_list.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

// Reads a hostfile, and notes its name and quirks in the job. Throws Error.
HostList read_hostfile(const std::string& path, const Allocation& allocation, Draft& draft);

// All of them, over all programs; none if the launch stays on the head. Gives programs that have
// lists of their own their hosts. Throws Error.
HostList hosts_of_launch(const LaunchLine& line, const Allocation& allocation, Draft& draft);

}  // namespace cc
