// A step that waits for what the job's other steps hold.
#include "clustercheck/scheduler.hpp"
#include "lib/base/host_range.hpp"

namespace cc {

StepQueue queue_of(const Steps& steps, const std::function<bool(pid_t)>& is_its_starter, Millis limit) {
  constexpr std::size_t most_holders = 100;
  StepQueue queue;
  for (const StepState& step : steps.list(limit)) {
    if (is_its_starter(step.starter))
      queue.is_waiting |= step.is_waiting;
    else if (!step.is_waiting && queue.holders.size() < most_holders)
      queue.holders.push_back({step.id, shorten(step.name, 40), step.nodes, step.is_around_us});
  }
  return queue;
}

void describe_queue(const Steps& steps, const StepQueue& queue, Finding& finding) {
  constexpr std::size_t most_shown = 3;
  for (const StepQueue::Holder& step : queue.holders)
    if (finding.details.size() < most_shown)
      finding.detail("held by", text("step {} ({}) on {}", step.id, step.name, fold_briefly(step.nodes)));
  for (const auto& [name, value] : steps.to_overlap) finding.settings.push_back({name, {}, {{name, value}}});
  finding.fix = queue.waits_for_ever() ? "launch from the shell of salloc, or from a batch script"
                                       : "let those steps end, or give them fewer CPUs and less memory";
  finding.spared.all = true;
}

}  // namespace cc
