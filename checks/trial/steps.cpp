// A trial that never began, because its job step waits for what other steps hold.
#include "trial/overview.hpp"

namespace cc::checks::trial {

void blame_other_steps(const Overview& overview, Finding& failure) {
  const StepQueue* queue = overview.queue();
  if (queue == nullptr || !queue->is_waiting || queue->holders.empty()) return;
  const Steps& steps = steps_of(overview.cluster.job);
  failure = {
      "trial.step-waits",
      Severity::error,
      {head_id},
      queue->waits_for_ever()
          ? text("the launch would wait for ever: this shell runs inside a step of {}, which holds the "
                 "CPUs that the launch needs",
                 steps.command)
          : "the launch would wait until other steps of this job have ended"};
  describe_queue(steps, *queue, failure);
  // A script may start many steps at once, and count on the scheduler to take them in turn.
  failure.lets_job_run = !queue->waits_for_ever();
  if (overview.cluster.job.launch.withholds_arguments)
    failure.trial.doubt =
        "the trial left out a setting with arguments, which may let the step overlap others";
}

}  // namespace cc::checks::trial
