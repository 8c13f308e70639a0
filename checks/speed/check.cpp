// Measures the load while all is quiet, then the links, the suspect links and busy hosts again, and at
// last the networks that the job leaves unused.
#include "speed/measurement.hpp"

namespace cc::checks::speed {
namespace {

JobMarks job_marks() {
  JobMarks marks;
  for (const Scheduler& scheduler : all_schedulers()) {
    marks.supervisors.insert(scheduler.supervisors.begin(), scheduler.supervisors.end());
    append(marks.control_groups, scheduler.control_group_marks);
  }
  return marks;
}

Tasks plan_step(const Cluster& cluster, std::size_t step) {
  const auto medium = medium_of(cluster);
  if (step == 0) {
    Tasks tasks = medium->prepare();
    tasks.push_back(task(watch_load, cluster.distinct(cluster.workers()), job_marks(), first_stage));
    return tasks;
  }
  --step;
  for (const Stage& stage : Measurement(cluster, *medium).stages()) {
    const std::size_t steps = stage.schedule.empty() ? 0 : medium->setup_steps() + stage.schedule.size();
    if (step >= steps) {
      step -= steps;
      continue;
    }
    const Tasks tasks = medium->plan(stage.name, stage.schedule, step);
    // A step with nothing to do does not end the plan.
    return tasks.empty() ? Tasks{task(watch_load, {})} : tasks;
  }
  return step == 0 ? Tasks{task(watch_load, busy_suspects(cluster), job_marks(), second_stage)}
                   : plan_other_networks(cluster, step - 1);
}

bool has_two_hosts(const Cluster& cluster) { return cluster.distinct(cluster.workers()).size() > 1; }

class SpeedCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "with --measure: no link is slow or lossy, and no host is busy or short of memory",
            .on_hosts = false,
            .phase = Phase::measuring,
            .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    return has_two_hosts(cluster) ? plan_step(cluster, static_cast<std::size_t>(round)) : Tasks{};
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (!has_two_hosts(cluster)) {
      findings.skipped = "there are no two hosts to compare";
      return;
    }
    const auto medium = medium_of(cluster);
    Measurement(cluster, *medium).judge(judge_load(cluster, findings), findings);
    judge_other_networks(cluster, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<SpeedCheck>; }

}  // namespace cc::checks::speed
