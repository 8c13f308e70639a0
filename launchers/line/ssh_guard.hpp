// Keeping the trial's ssh from becoming a master connection. Another job could come to share that master, and
// would die with it when the trial ends. An existing master is used as the real launch would use it.
//
// The launcher is given options for its ssh. On the head, the trial also puts an ssh of its own first on the
// PATH, which adds them for jump hosts and for scripts; see checks/trial/ssh_shim.cpp.
#pragma once

#include "clustercheck/starter.hpp"

namespace cc {

// Sets the line's variables, and may flatten its launch tree or forbid it. Returns the keys of the line's
// options that those variables replace.
Strings guard_against_ssh_masters(const Job& job, const Starter& starter, TrialLine& line);

}  // namespace cc
