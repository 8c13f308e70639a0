// Everything that a run writes. No output replaces an input, and none that fails hides the verdict.
#pragma once

#include "job/job_builder.hpp"
#include "model/outcome.hpp"
#include "model/snapshot.hpp"

namespace cc {

bool is_terminal(int stream);
// The terminal's width, or else COLUMNS. 0 for a file or pipe, whose lines are left whole.
std::size_t width_of(int stream);
void complain(const std::string& problem);

// Throws Error for an output that cannot be written, or would replace another output or an option's input.
void validate_outputs(const Options& options);
// For use in another directory, such as the launcher's.
Options with_absolute_outputs(Options options);
// For the further reports of --watch. Later runs read these files, and so may the job.
Options without_lasting_outputs(Options options);
// Throws Error for an output that is a file which the job reads or would launch.
void protect_inputs(const Options& options, const Draft& draft);

struct Results {
  Snapshot& snapshot;
  Outcome& outcome;
  const std::optional<Snapshot>& baseline;
};

// Writes every output that it can, and complains of the others. Returns whether all were written.
// `began` is the start of the run, for --deadline.
bool publish(const Options& options, const Results& results, std::chrono::steady_clock::time_point began);

}  // namespace cc
