// Finding the launcher on the head, and the places that its settings come from.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Reads what `mpirun --version` prints.
Launcher identify_launcher(std::string_view version_text);
// Asks `command`, or else the mpirun on the PATH. With `wanted`, looks for that starter among its usual
// names, and assumes it if it is not installed. Throws Error if `command` does not answer within `limit`.
Launcher detect_launcher(const std::string& command, const std::string& wanted, Scheduler scheduler,
                         Millis limit);

// The allow-list of settings, and the files that this launcher reads them from.
SettingSources setting_sources(const Launcher& launcher);

}  // namespace cc
