// From a stop at a system call to what the kernel does instead.
#pragma once

#include "rehearsal/calls.hpp"

namespace cc::rehearsal {

const std::vector<HandledCall>& handled_calls();

// Returns the script's own call if another has taken its place, and the registers must be restored after it.
// Throws BadAddress if the call could not be answered, and CapReached. The thread must then never go on.
std::optional<SystemCall> answer_call(Jail& jail, Actor& actor, pid_t thread);

}  // namespace cc::rehearsal
