// Keeping the trial's ssh from becoming a master connection. Another job could come to share that master, and
// would die with it when the trial ends. An existing master is used as the real launch would use it.
//
// The launcher is given options for its ssh. On the head, the trial also puts an ssh of its own first on the
// PATH, which adds them for jump hosts and for scripts; see src/trial/host/ssh_shim.cpp.
#pragma once

#include "trial/plan/plan.hpp"

namespace cc {

// Nothing if the launcher's ssh cannot be kept from that.
std::optional<SshGuard> guard_against_ssh_masters(const Job& job, const Starter& starter);

}  // namespace cc
