#include "watch/glance.hpp"

#include <unistd.h>

#include "job/live_launchers.hpp"
#include "job/running_job.hpp"

namespace cc {
namespace {

checks::hung::Identity identity_on_head(const RunningJob& job) {
  const Steps& steps = *scheduler_with(&Scheduler::steps).steps;
  checks::hung::Identity identity{job, true, {}, steps.command, steps.variables};
  if (job.step.empty())
    identity.callbacks = {checks::hung::callback_at(describe_this_machine(), job.head_names, job.ports)};
  return identity;
}

// A launcher may take its ranks' output although it cannot pass it on.
bool is_output_full(pid_t launcher) {
  return state_of_pipe(launcher, STDOUT_FILENO, 0ms) != PipeState::has_room ||
         state_of_pipe(launcher, STDERR_FILENO, 0ms) != PipeState::has_room;
}

}  // namespace

// Once ranks are found, the scheduler is not asked again.
Glances::Glance Glances::take(const Options& options) const {
  const RunningJob job =
      last_ && last_->totals.ranks > 0 ? last_->job : AdoptedLaunch(choose_launcher(options), options).job();
  if (is_output_full(job.process)) return {job, {}};
  return {job, checks::hung::totals_of(checks::hung::find_members(identity_on_head(job)))};
}

// In a child, since a process on a mount that hangs may hold up whoever looks at it.
bool Glances::has_job_advanced(const Options& options) {
  const auto print_glance = [&] {
    try {
      return write_all(STDOUT_FILENO, encode(take(options)).dump()) ? 0 : 1;
    } catch (const std::exception&) {
      return 1;
    }
  };
  const Output told = run({.argv = {}, .body = print_glance}, options.login_limit());
  const std::optional<Glance> earlier = std::exchange(last_, std::nullopt);
  const auto time =
      std::chrono::duration_cast<Millis>(Clock::now() - std::exchange(last_time_, Clock::now()));
  if (!told.ok()) return false;
  const auto glance = decode<Glance>(Value::parse(told.out));
  if (glance.totals.ranks > 0) last_ = glance;
  return earlier && glance.totals.shows_work_since(earlier->totals, time);
}

}  // namespace cc
