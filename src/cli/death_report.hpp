// For --watch: the report on a job that has died.
#pragma once

#include "cli/options.hpp"
#include "clustercheck/evidence.hpp"

namespace cc {

// What a job adds to its output from now on, as far as that goes to regular files.
class JobOutput {
 public:
  explicit JobOutput(const Strings& paths);
  // Of its standard output and error.
  static JobOutput of_this_process() { return JobOutput({"/proc/self/fd/1", "/proc/self/fd/2"}); }

  // They keep the files in reach, whatever becomes of the paths.
  std::vector<int> descriptors() const;
  // The size that the last of the paths had.
  std::int64_t start_of_errors() const { return files_.back().start; }
  std::optional<Death> death() const;

 private:
  struct File {
    Fd handle;
    std::int64_t start = 0;
  };
  std::vector<File> files_;
};

// Takes the launcher's status as waitpid gives it, and what the launcher has printed.
JobEnd job_end_of(int raw_status, const std::optional<Death>& printed);

// With what the checks find now: for the launch line, or else on these hosts. With neither, or if the checks
// fail, it is one sentence.
void report_death(const JobEnd& end, const Strings& hosts, const Options& options, const Config& config);

}  // namespace cc
