// The processes of this host, as far as /proc shows them.
#pragma once

#include <sys/types.h>

#include "lib/base/files.hpp"

namespace cc {

struct ProcessEntry {
  pid_t id = 0, parent = 0, group = 0, session = 0;
  uid_t uid = 0;  // the effective one, which does not say who chose the process's words and variables
  std::string name;
  bool has_ended = false, is_runnable = false, is_stopped = false, is_kernel_thread = false;
  bool is_held_by_debugger = false, is_uninterruptible = false;
  bool is_in_background = false;           // it has a terminal, which now belongs to other processes
  std::int64_t started = 0, cpu_time = 0;  // in clock ticks; `started` counts from the boot
  std::int64_t page_faults = 0, resident_pages = 0;

  std::string file(std::string_view part) const { return text("/proc/{}/{}", id, part); }
  // As they are in its memory, and empty where they may not be read.
  Strings words() const;
  Variables environment() const;
  // The value of a line "KEY: VALUE" in one of its files, such as status or io; or "".
  std::string field(std::string_view part, std::string_view key) const;
  // Whether it has all our user ids, and did not get them from a set-uid program. Only then may its words,
  // variables or directory steer what clustercheck runs.
  bool is_wholly_ours() const;
};

// Nothing if the process is gone.
std::optional<ProcessEntry> read_process(pid_t id);
// Whether that very process is still there, and has not ended.
bool is_running(const ProcessEntry& process);
std::vector<ProcessEntry> list_processes();
// The main thread comes first. Each has its own id, state and CPU time.
std::vector<ProcessEntry> threads_of(pid_t id);
// These processes with all their descendants, each parent before its children.
std::vector<ProcessEntry> families_of(std::vector<ProcessEntry> roots, const std::vector<ProcessEntry>& all);
// Whether the process is an ssh master in the background. Another job may share it, so it is never killed.
bool is_ssh_master(pid_t id);

}  // namespace cc
