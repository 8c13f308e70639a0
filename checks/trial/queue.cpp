// On the head: asking the scheduler whether a trial's step waits for others.
#include "clustercheck/scheduler.hpp"
#include "trial/facts.hpp"

namespace cc::checks::trial {
namespace {

StepQueue queue_of(const QueueQuestion& question, OperationContext& context) {
  constexpr std::size_t most_holders = 100;
  StepQueue queue;
  for (const StepState& step : scheduler_named(question.scheduler).steps->list(context.limit / 2)) {
    const auto starter = read_process(step.starter);
    if (starter && value_of(starter->environment(), mark_variable) == question.mark)
      queue.is_waiting |= step.is_waiting;
    else if (!step.is_waiting && queue.holders.size() < most_holders)
      queue.holders.push_back({step.id, shorten(step.name, 40), step.nodes, step.is_around_us});
  }
  return queue;
}

}  // namespace

Implementations head_operations() { return {implement(read_queue, queue_of)}; }

}  // namespace cc::checks::trial
