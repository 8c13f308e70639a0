// The schedulers of this build.
#include "clustercheck/scheduler.hpp"
#include "schedulers/scheduler_list.hpp"

namespace cc {

#define DECLARE_SCHEDULER(name) \
  namespace schedulers::name {  \
  Scheduler scheduler();        \
  }
CC_SCHEDULERS(DECLARE_SCHEDULER)

const std::vector<Scheduler>& all_schedulers() {
#define ADD_SCHEDULER(name) schedulers::name::scheduler(),
  static const std::vector<Scheduler> registered{CC_SCHEDULERS(ADD_SCHEDULER)};
  return registered;
}

const Scheduler& scheduler_named(const std::string& name) {
  static const Scheduler none{no_scheduler};
  if (name == no_scheduler) return none;
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.name == name) return scheduler;
  throw Error("'{}' is not a scheduler that this clustercheck knows", shorten(name, 40));
}

const Scheduler* scheduler_with_command(const std::string& name) {
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.steps != nullptr && scheduler.steps->command == name) return &scheduler;
  return nullptr;
}

const Scheduler* scheduler_without_hosts() {
  for (const Scheduler& scheduler : all_schedulers())
    if (!scheduler.presence_variable.empty() && !environment(scheduler.presence_variable).empty())
      return &scheduler;
  return nullptr;
}

std::string Scheduler::own_job() const { return before(environment(first_set(job_variables)), "."); }

}  // namespace cc
