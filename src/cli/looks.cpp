#include "cli/looks.hpp"

#include <unistd.h>

#include <list>

#include "cli/gather.hpp"
#include "cli/outputs.hpp"
#include "job/live_launchers.hpp"
#include "job/running_job.hpp"
#include "redact/hiding.hpp"

namespace cc {
namespace {

constexpr std::size_t most_launchers = 16;

// A scheduler that is installed need not be the one that runs here.
Strings own_running_jobs(Millis limit) {
  Strings ids;
  for (const Scheduler& scheduler : all_schedulers()) {
    if (scheduler.live_jobs == nullptr || !Root().which(scheduler.live_jobs->client, search_path())) continue;
    try {
      append(ids, scheduler.live_jobs->running_jobs(limit));
    } catch (const Error&) {
      continue;
    }
  }
  return ids;
}

int print_snapshot(const std::function<Snapshot()>& gatherer) {
  try {
    return write_all(STDOUT_FILENO, write_without_secrets(gatherer())) ? 0 : 1;
  } catch (const NotStarted&) {
    return 1;
  } catch (const Interrupted&) {
    return 1;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, error.what());
    return 1;
  }
}

Snapshot gather_with(const Options& options, const Criteria& criteria, Clock::time_point began) {
  std::optional<Interrupted> unused;
  return gather({options, criteria.config, criteria.baseline, criteria.site_checks}, began, unused);
}

struct SeenLaunch {
  pid_t process = 0;
  JobPicture picture;
};

// A step that waits for its turn is of interest only if no other is at work.
int urgency_of(const JobPicture& picture, bool is_any_at_work) {
  if (picture.state == JobState::stuck) return 5;
  if (picture.is_probably_stuck) return 4;
  if (picture.state == JobState::starting) return is_any_at_work ? 0 : 3;
  return picture.state == JobState::quiet ? 2 : 1;
}

// A task shell's tasks would take the slots that the job needs, so only steps go side by side.
std::vector<SeenLaunch> look_at_each(const std::vector<ProcessEntry>& launchers, const Criteria& criteria,
                                     Clock::time_point began) {
  Options options = criteria.options;
  options.only = {"hung"};
  const std::size_t count = std::min(launchers.size(), most_launchers);
  const std::size_t at_once = live_jobs_behind(launchers.front()) == nullptr ? 1 : 8;
  std::vector<SeenLaunch> seen;
  for (std::size_t first = 0; first < count; first += at_once) {
    std::vector<std::function<Snapshot()>> gatherers;
    for (std::size_t index = first; index < std::min(first + at_once, count); ++index) {
      options.pid = launchers[index].id;
      gatherers.emplace_back([options, &criteria, began] { return gather_with(options, criteria, began); });
    }
    for (Look& look : take_looks(gatherers, 6 * options.login_limit()))
      if (look.snapshot)
        seen.push_back(
            {look.snapshot->job.running->process, picture_in(*look.snapshot, {options, criteria.config})});
  }
  return without(seen, [](const SeenLaunch& one) { return one.picture.state == JobState::ended; });
}

}  // namespace

Options with_job_chosen(Options options) {
  if (!options.hung || options.pid != 0 || !options.job.empty()) return options;
  const auto launchers = find_launchers("", options.login_limit());
  if (launchers.size() > 1) options.job = common_job_of(launchers);
  if (!launchers.empty() || find_stopped_script()) return options;
  constexpr std::size_t longest_list = 200;
  const Strings jobs = own_running_jobs(options.login_limit() / 3);
  if (jobs.size() > 1)
    throw BadUsage("{} jobs of yours are running; choose one with: --job {}", jobs.size(),
                   shorten(join(jobs, "; --job "), longest_list));
  if (jobs.empty()) return options;
  options.job = jobs.front();
  if (!options.quiet) complain(text("looking at your one running job, as with --job {}", options.job));
  return options;
}

Snapshot gather_beside_launcher(const Criteria& criteria, Clock::time_point began) {
  Options options = criteria.options;
  const auto launchers = options.pid == 0 && !options.job.empty()
                             ? find_launchers(options.job, options.login_limit())
                             : std::vector<ProcessEntry>{};
  std::vector<SeenLaunch> seen =
      launchers.size() > 1 ? look_at_each(launchers, criteria, began) : std::vector<SeenLaunch>{};
  if (seen.empty()) return gather_with(options, criteria, began);

  const bool is_any_at_work = any_in(seen, [](const SeenLaunch& one) {
    return one.picture.state == JobState::advancing || one.picture.may_compute;
  });
  options.pid = std::ranges::max(seen, {}, [&](const SeenLaunch& one) {
                  return urgency_of(one.picture, is_any_at_work);
                }).process;
  Snapshot snapshot = gather_with(options, criteria, began);
  for (const SeenLaunch& other : seen)
    if (other.process != options.pid)
      snapshot.job.running->others.push_back({other.process, other.picture.state});
  const auto is_unseen = [&](const ProcessEntry& launcher) {
    return std::ranges::count(seen, launcher.id, &SeenLaunch::process) == 0 && is_running(launcher);
  };
  if (const auto first = std::ranges::find_if(launchers, is_unseen); first != launchers.end())
    snapshot.job.launch.unseen.push_back(
        text("{} of the job's {} launchers were not looked at, such as that of --pid {}.",
             std::ranges::count_if(launchers, is_unseen), launchers.size(), first->id));
  return snapshot;
}

std::vector<Look> take_looks(const std::vector<std::function<Snapshot()>>& gatherers, Millis limit,
                             const std::function<bool()>& is_needless) {
  Loop loop;
  std::vector<Output> told(gatherers.size());
  std::list<Channel> children;
  for (std::size_t index = 0; index < gatherers.size(); ++index) {
    Output& output = told[index];
    children.emplace_back(
        loop,
        Command{.argv = {}, .stop_signal = SIGTERM, .body = [&] { return print_snapshot(gatherers[index]); }},
        [&](std::string_view data) { output.out += data; },
        [&](std::string_view data) { output.err += data; });
  }
  const auto are_done = [&] {
    auto output = told.begin();
    for (Channel& child : children) (output++)->status = child.finished();
    return all_in(told, [](const Output& one) { return one.status.has_value(); });
  };
  for (const auto end = Clock::now() + limit;
       !are_done() && Clock::now() < end && !(is_needless && is_needless());)
    loop.turn(20ms);
  // Each then ends its probes.
  for (Channel& child : children) child.signal(SIGTERM);
  for (const auto end = Clock::now() + 5s; !are_done() && Clock::now() < end;) loop.turn(20ms);

  std::vector<Look> looks;
  for (const Output& output : told) {
    if (output.ok())
      looks.push_back({read_snapshot(output.out, "a look at the job"), ""});
    else
      looks.push_back({std::nullopt, output.status == 1 ? output.err : "the look did not finish"});
  }
  return looks;
}

JobPicture picture_in(Snapshot& snapshot, const Criteria& criteria) {
  return evaluate(snapshot, *make_starter(snapshot.job), criteria).running_job.value_or(JobPicture{});
}

}  // namespace cc
