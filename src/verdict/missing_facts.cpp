// A saved run is planned again, round by round, to see whether it has everything that was asked for.
#include "checks/registry.hpp"
#include "verdict/judge.hpp"

namespace cc {
namespace {

constexpr int most_rounds = 32;

// Copies the task's results. Returns whether all were there.
bool replay(const Task& task, const Cluster& cluster, const Evidence& saved, Evidence& so_far) {
  bool is_whole = true;
  for (const HostId host : task.hosts) {
    if (const Result* result = saved.result(task.key, host))
      so_far.results[task.key][host] = *result;
    else if (cluster.is_reached(host) && !task.is_optional)
      is_whole = false;
  }
  return is_whole;
}

bool has_all_facts(const Check& check, const Cluster& cluster, const Evidence& saved, Evidence& so_far) {
  for (int round = 0; round < most_rounds; ++round) {
    const Tasks tasks = check.plan(cluster, round);
    if (tasks.empty()) break;
    if (!all_in(tasks, [&](const Task& task) { return replay(task, cluster, saved, so_far); })) return false;
  }
  return true;
}

}  // namespace

Strings checks_that_lack_facts(const Snapshot& snapshot, const Starter& starter) {
  if (snapshot.job.mode == Mode::lint) return {};
  Snapshot replayed{.job = snapshot.job, .options = snapshot.options};
  Evidence& so_far = replayed.evidence;
  so_far.head = snapshot.evidence.head;
  so_far.logins = snapshot.evidence.logins;
  for (const auto& [key, results] : snapshot.evidence.results)
    if (key.starts_with("probe.")) so_far.results[key] = results;
  const Cluster cluster(replayed, starter);
  Strings lacking;
  for (const auto& [name, check] : all_checks()) {
    const auto saved = snapshot.checks.find(name);
    if (saved == snapshot.checks.end() || saved->second > check.info().facts_version ||
        snapshot.failed_plans.contains(name))
      continue;
    if (!has_all_facts(check, cluster, snapshot.evidence, so_far)) lacking.push_back(name);
  }
  return lacking;
}

}  // namespace cc
