// A run for a job script: its request, and with --rehearse its body and each of its launches.
#pragma once

#include "cli/criteria.hpp"

namespace cc {

// Null unless the words submit a script that can be checked.
const Submissions* submitter_of(const Strings& words);
bool is_about_script(const Options& options);
// Throws Error.
Snapshot gather_for_script(const Criteria& criteria, Clock::time_point began);

}  // namespace cc
