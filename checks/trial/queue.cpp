// On the head: asking the scheduler whether a trial's step waits for others.
#include "clustercheck/scheduler.hpp"
#include "trial/facts.hpp"

namespace cc::checks::trial {
namespace {

StepQueue queue_of_trial(const QueueQuestion& question, OperationContext& context) {
  const auto has_mark = [&](pid_t id) {
    const auto starter = read_process(id);
    return starter && value_of(starter->environment(), mark_variable) == question.mark;
  };
  return queue_of(*scheduler_named(question.scheduler).steps, has_mark, context.limit / 2);
}

}  // namespace

Implementations head_operations() { return {implement(read_queue, queue_of_trial)}; }

}  // namespace cc::checks::trial
