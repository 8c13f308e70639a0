#include "job/live_launchers.hpp"

#include <unistd.h>

#include <set>

#include "job/running_job.hpp"
#include "lib/process/invocation.hpp"

namespace cc {
namespace {

using Processes = std::vector<ProcessEntry>;

// Ours, or one that only gives the user a shell on a node.
bool starts_no_job(const ProcessEntry& launcher) {
  const LiveJobs* jobs = live_jobs_behind(launcher);
  return (jobs != nullptr && jobs->starts_no_job(launcher.words())) ||
         launcher.environment().contains("CLUSTERCHECK_TRIAL");
}

std::set<pid_t> own_ancestors() {
  std::set<pid_t> ancestors;
  for (auto process = read_process(getpid()); process && ancestors.insert(process->id).second;)
    process = read_process(process->parent);
  return ancestors;
}

// Those of the user's processes that have the property, and have no ancestor that has it. The oldest first.
Processes outermost(const std::function<bool(const ProcessEntry&)>& property) {
  const Processes all = list_processes();
  const std::set<pid_t> ancestors = own_ancestors();
  Processes found = without(all, [&](const ProcessEntry& process) {
    return process.has_ended || ancestors.contains(process.id) || !process.is_wholly_ours() ||
           !property(process);
  });
  std::ranges::stable_sort(found, {}, &ProcessEntry::started);
  std::set<pid_t> members;
  for (const ProcessEntry& member : families_of(found, all)) members.insert(member.id);
  return without(found, [&](const ProcessEntry& process) { return members.contains(process.parent); });
}

std::optional<ProcessEntry> find_script(const std::string& job) {
  const Processes found = outermost([&](const ProcessEntry& process) {
    const Variables variables = process.environment();
    return any_in(all_schedulers(), [&](const Scheduler& scheduler) {
      const LiveJobs* jobs = scheduler.live_jobs;
      return jobs != nullptr && jobs->job_in(variables) == job && jobs->is_of_script(variables);
    });
  });
  if (found.empty()) return std::nullopt;
  return found.front();
}

std::string list_of(const Processes& launchers) {
  constexpr std::size_t most_listed = 20, longest_command = 200;
  Strings entries;
  for (const ProcessEntry& launcher : launchers)
    if (entries.size() < most_listed)
      entries.push_back(
          text("--pid {} ({})", launcher.id, shorten(join(launcher.words(), " "), longest_command)));
  if (launchers.size() > most_listed) entries.push_back(text("{} more", launchers.size() - most_listed));
  return join(entries, "; ");
}

// Looking at another user's job would run that user's launcher, in that user's environment.
ProcessEntry chosen_by_number(pid_t id, const Processes& launchers) {
  const auto process = read_process(id);
  if (!process || process->has_ended) throw BadUsage("--pid {}: this host has no such process", id);
  if (!process->is_wholly_ours())
    throw BadUsage("--pid {}: that process is another user's, or is set-uid; run this as its user", id);
  const Processes all = list_processes();
  const Processes family = families_of({*process}, all);
  // The number may be that of a script around the launcher, or of the launcher's own child.
  const Processes related = without(launchers, [&](const ProcessEntry& launcher) {
    return std::ranges::count(family, launcher.id, &ProcessEntry::id) == 0 &&
           std::ranges::count(families_of({launcher}, all), id, &ProcessEntry::id) == 0;
  });
  if (related.size() == 1) return related.front();
  if (related.empty() && process->is_stopped) return *process;
  throw BadUsage("--pid {}: {} is not a launcher{}", id, process->name,
                 launchers.empty() ? "" : "; choose from: " + list_of(launchers));
}

}  // namespace

// By the name alone, since looking at a file could hang.
bool is_launcher(const ProcessEntry& process) { return is_launcher_name(process.name); }

std::string titles_with_live_jobs() {
  Strings titles;
  for (const Scheduler& scheduler : all_schedulers())
    if (scheduler.live_jobs != nullptr) titles.push_back(scheduler.title);
  return join(titles, " or ");
}

std::int64_t age_in_seconds(const ProcessEntry& process) {
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return std::max<std::int64_t>(0, since_boot.tv_sec - process.started / sysconf(_SC_CLK_TCK));
}

Processes find_launchers(const std::string& job, Millis limit) {
  return without(outermost(is_launcher), [&](const ProcessEntry& launcher) {
    return starts_no_job(launcher) || (!job.empty() && job_of(launcher, limit) != job);
  });
}

std::string common_job_of(const Processes& launchers) {
  const std::string job = job_named_in(launchers.front().environment());
  return all_in(launchers, [&](const ProcessEntry& one) { return job_named_in(one.environment()) == job; })
             ? job
             : "";
}

std::optional<ProcessEntry> find_stopped_script() {
  const Processes all = list_processes();
  for (const ProcessEntry& script : outermost(std::mem_fn(&ProcessEntry::is_stopped)))
    if (any_in(families_of({script}, all),
               [](const ProcessEntry& one) { return one.has_ended && is_launcher(one); }))
      return script;
  return std::nullopt;
}

ProcessEntry choose_launcher(const Options& options) {
  const Processes launchers = find_launchers(options.job, options.login_limit());
  if (options.pid != 0) return chosen_by_number(options.pid, launchers);
  if (launchers.size() == 1) return launchers.front();
  if (launchers.size() > 1)
    throw BadUsage("{} launchers of yours are running; choose one with: {}", launchers.size(),
                   list_of(launchers));
  if (const auto script = options.job.empty() ? find_stopped_script() : std::nullopt) return *script;
  if (options.job.empty())
    throw BadUsage(
        "no mpirun, mpiexec or srun of yours is running on this host; run this on the host that started the "
        "job, or name a {} job with --job ID",
        titles_with_live_jobs());
  if (const auto script = find_script(options.job)) return *script;
  throw BadUsage(
      "job {} runs no launcher and no script on its first node; if mpirun or srun was typed on another "
      "login node, run this there",
      options.job);
}

}  // namespace cc
