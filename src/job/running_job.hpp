// For --hung: from a live launcher to the Job that it runs.
#pragma once

#include "job/job_builder.hpp"
#include "launchers/line/live_line.hpp"
#include "lib/process/process_table.hpp"

namespace cc {

// The scheduler's job that a process with these variables belongs to, or "".
std::string job_named_in(const Variables& variables);
// If the launcher is a scheduler's own, that scheduler's jobs; or else null.
const LiveJobs* live_jobs_behind(const ProcessEntry& launcher);
// The scheduler's job that a launcher belongs to, or "".
std::string job_of(const ProcessEntry& launcher, Millis limit);

// The launcher waits for an allocation of its own.
struct NotStarted : Error {
  using Error::Error;
};

// While it exists, this process has the launcher's directory and environment, and so checks what the launcher
// saw.
class AdoptedLaunch {
 public:
  AdoptedLaunch(const ProcessEntry& launcher, const Options& options);  // throws Error

  const RunningJob& job() const { return job_; }
  // Where the line cannot be used, the job has none, and says why among what is unseen.
  Draft build_job();

 private:
  void join_step(const ProcessEntry& launcher, const Scheduler& scheduler);
  void enter_directory(const std::string& path);
  void drop_folders_that_hang(const std::string& variable);
  Draft build_with_line() const;
  Draft build_without_line() const;

  const Options& options_;
  RunningJob job_;
  LiveLine line_;
  std::string program_;
  std::string obstacle_;  // why the line cannot be used
  Strings logins_;        // the hosts that the launcher has logged in to
  Strings streams_, unseen_;
  std::optional<ChangedEnvironment> directory_, variables_;
};

}  // namespace cc
