// For --exec --watch: the process that stands between the caller and the launcher. It only passes on signals
// and the exit status. All else happens in other processes, whose failure costs the job nothing.
#pragma once

#include <atomic>

#include "lib/process/process.hpp"

namespace cc {

// What the watcher knows of the launch.
struct KeptLaunch {
  pid_t keeper = 0, launcher = 0;
  std::atomic<bool>& is_being_ended;  // the watcher sets it before it signals the launcher
};

struct LaunchEnd {
  int raw_status = 0;  // as waitpid gives it
  bool was_stuck = false;
  bool was_cancelled = false;  // somebody has told this process to end
};

// Runs `launch` in a child that has this process's streams, signal settings and process group, and outlives
// it. `watch` runs in a session of its own, and gets SIGTERM when the launch or this process ends. It then
// has `time_to_leave`. Of this process's descriptors, only standard error and `kept` stay open.
// Nothing if no child can be made. Otherwise all signals stay blocked.
std::optional<LaunchEnd> keep(const std::function<int()>& launch,
                              const std::function<void(const KeptLaunch&)>& watch,
                              const std::vector<int>& kept, Millis time_to_leave);

// After `keep`: runs a step in a child, until it is done, the time is up, or this process is told to end.
void run_unless_cancelled(const std::function<void()>& step, Millis limit);

// Returns the launcher's exit status, or ends this process with the launcher's signal.
int end_like(int raw_status);

}  // namespace cc
