// The two nets of the jail. They share no code and no list. Both hold for all children, and cannot be undone.
#pragma once

#include "rehearsal/calls.hpp"

namespace cc::rehearsal {

enum class Party { supervisor, script };

// From now on, this process can change files only in the scratch folder, and the script cannot even make one
// there. Throws Error.
void enter_landlock(const std::string& scratch_folder, Party party);

// From now on, a call either is known to change nothing, or stops for the supervisor, or fails. Throws Error.
void enter_seccomp(const std::vector<HandledCall>& handled);

// Negative if this architecture has no such call.
long number_of_call(const char* name);

}  // namespace cc::rehearsal
