// From a stop at a system call to what the kernel does instead.
#pragma once

#include "rehearsal/calls.hpp"

namespace cc::rehearsal {

const std::vector<HandledCall>& handled_calls();

// A call of the script's, in whose place the kernel makes another.
struct Replaced {
  SystemCall asked;
  bool opens_pipe = false;
};

// Both throw BadAddress if the call could not be answered, and the first CapReached. The thread must then
// never go on. A replaced call must be finished when the kernel has made it.
std::optional<Replaced> answer_call(Jail& jail, Actor& actor, pid_t thread);
void finish_call(const Replaced& replaced, pid_t thread);

}  // namespace cc::rehearsal
