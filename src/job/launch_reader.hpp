// From the words after -- to the launcher and its line.
#pragma once

#include "config/options.hpp"
#include "job/draft.hpp"
#include "launchers/line/launch_line.hpp"

namespace cc {

// Sets the job's launcher, the head's settings, and the inputs that the line names. Returns the line, which
// is empty if there is none. Throws BadUsage if the words are no launch line, and Error if they cannot be
// read.
LaunchLine read_launch(const Options& options, Draft& draft);

}  // namespace cc
