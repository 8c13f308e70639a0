// Finding the launcher on the head, and the places that its settings come from.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Reads what `mpirun --version` prints.
Launcher identify_launcher(std::string_view version_text);

struct Detection {
  Launcher launcher;
  bool command_is_that_launcher =
      true;  // else its line is judged for another launcher than the one it starts
};
// Asks `command` if it has a launcher's name, or without one the mpirun on the PATH. With `wanted`, looks for
// that starter among its usual names, and assumes it if it is not installed. Throws Error if there is no
// answer within `limit`.
Detection detect_launcher(const std::string& command, const std::string& wanted, Scheduler scheduler,
                          Millis limit);

// The allow-list of settings, and the files that this launcher reads them from.
SettingSources setting_sources(const Launcher& launcher);

}  // namespace cc
