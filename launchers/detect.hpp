// Finding the launcher on the head, and the places that its settings come from.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Reads what `mpirun --version` prints.
Launcher identify_launcher(std::string_view version_text);

struct Detection {
  Launcher launcher;
  // False if the launch line is judged for another launcher than the one that the line starts.
  bool command_is_that_launcher = true;
};
// Runs `command --version` if the command has a launcher's name. Without a command, asks the mpirun on the
// PATH. `wanted` is the starter that --mpi names: it is looked for under its usual names, and assumed if it
// is not installed. Throws Error if there is no answer within `limit`.
Detection detect_launcher(const std::string& command, const std::string& wanted, const Scheduler& scheduler,
                          Millis limit);

// For a launcher whose files show its `kind`. It may start jobs even if it cannot say what it is, as when
// Open MPI has lost its help files.
Launcher identify_by_files(const std::string& path, const std::string& kind, Millis limit);

// The allow-list of settings, and the files that this launcher reads them from.
SettingSources setting_sources(const Launcher& launcher);
// With the files of the data planes too.
SettingSources setting_sources(const Job& job);

}  // namespace cc
