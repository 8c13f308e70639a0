// The process that traces the script, answers its calls and holds it to the caps.
#pragma once

#include "rehearsal/rehearsal.hpp"

namespace cc::rehearsal {

// For a process of its own, which can change nothing outside the scratch folder afterwards. No process of the
// script outlives the call, or the calling process.
Transcript supervise(const Stage& stage, const std::string& scratch_folder);

}  // namespace cc::rehearsal
