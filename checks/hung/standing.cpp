// For each rank: whether it can advance by itself, waits for another rank, or waits for something outside.
#include "hung/job_view.hpp"

namespace cc::checks::hung {

const Wait* Seen::fault() const {
  const auto found = std::ranges::find_if(member.waits, is_sign_of_fault);
  return found == member.waits.end() ? nullptr : &*found;
}

Standing Seen::standing() const {
  if (member.activity == Activity::in_debugger) return Standing::unknown;
  if (waits_for(Awaited::continuation) || is_held_by_output) return Standing::blocked;
  // While the main thread is blocked, only another thread or a helper can go on.
  if (waits_for(Awaited::fifo) || waits_for(Awaited::lock) || waits_for(Awaited::file_system)) {
    const bool gets_its_turn = waits_for(Awaited::lock) && member.chain.outlook == Outlook::moves;
    return member.is_busy || waits_for(Awaited::timer) || gets_its_turn ? Standing::goes_on
                                                                        : Standing::blocked;
  }
  if (member.activity == Activity::awaiting_launcher) return Standing::awaits_ranks;
  // A library that has caught a crash may pause in its handler, and no message ends that.
  if (is_in_call() && !sleeps_on(Sleep::On::signal)) return standing_in_call();
  if (!member.chain.links.empty()) return standing_asleep();
  // A rank that waits for a message spins too, so only its stack shows that it computes.
  return has_stack() || waits_for(Awaited::timer) ? Standing::goes_on : Standing::unknown;
}

// A program that asks for MPI_THREAD_MULTIPLE means its threads to send, but mpi4py asks for it by default.
Standing Seen::standing_in_call() const {
  if (waits_for(Awaited::timer)) return Standing::goes_on;
  const bool is_meant_to_send =
      stack->thread_level == ThreadLevel::multiple && stack->function != python_code;
  const bool may_send =
      stack->threads == Threads::work
          ? stack->thread_level != ThreadLevel::serial
          : (stack->threads == Threads::nap || stack->threads == Threads::listen) && is_meant_to_send;
  return stays_in_call() && !may_send ? Standing::awaits_ranks : Standing::unknown;
}

// Without a stack, any other sleep may be an MPI library's own way to wait.
Standing Seen::standing_asleep() const {
  using On = Sleep::On;
  const bool is_outside_mpi = has_stack() || waits_for(Awaited::timer) || sleeps_on(On::reading) ||
                              sleeps_on(On::writing) || sleeps_on(On::child);
  if (!is_outside_mpi) return Standing::unknown;
  if (member.chain.outlook == Outlook::moves || (sleeps_on(On::futex) && waits_for(Awaited::timer)) ||
      member.is_busy || (has_stack() && stack->threads == Threads::work))
    return Standing::goes_on;
  return sleeps_on(On::futex) && has_stack() && stack->threads > Threads::listen ? Standing::unknown
                                                                                 : Standing::blocked;
}

}  // namespace cc::checks::hung
