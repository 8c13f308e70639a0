// Looking at an MPI installation on the head.
#pragma once

#include "clustercheck/scheduler.hpp"

namespace cc {

// The first word after `mark`, on the same line.
std::string word_after(std::string_view whole, std::string_view mark);
// The folder of a daemon: beside the launcher's real file, or else on the PATH. Empty if it is not found.
std::string find_daemon_folder(const Launcher& launcher, const std::string& daemon);
// Where the libraries of these names may be: in the launcher's installation, or on the loader's path.
Strings libraries_near(const Launcher& launcher, const Strings& names);
// For a launcher that starts its daemons as a step of the scheduler's; see withheld_from_steps.
void note_withheld_search_paths(Launcher& launcher, const Scheduler& scheduler);

}  // namespace cc
