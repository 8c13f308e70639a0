#include "cli/watch.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/death_report.hpp"
#include "cli/gather.hpp"
#include "cli/looks.hpp"
#include "cli/outputs.hpp"
#include "cli/relay.hpp"
#include "cli/run.hpp"
#include "job/live_launchers.hpp"
#include "watch/course.hpp"
#include "watch/glance.hpp"
#include "watch/keeper.hpp"

namespace cc {
namespace {

volatile std::sig_atomic_t is_dismissed = 0;

// How the watcher is tied to its job.
struct Ties {
  std::function<bool()> has_ended;
  std::function<bool()> is_suspended = [] { return false; };  // by the user, on purpose
  std::function<void(const RunningJob&)> end = {};
};

// Standard error may be the very pipe that nobody reads.
void say(const std::string& sentence) {
  pollfd room{STDERR_FILENO, POLLOUT, 0};
  if (poll(&room, 1, 1000) > 0) complain(sentence);
}

// Returns whether the condition came to hold within the time.
bool await(const std::function<bool()>& condition, Millis time) {
  for (const auto end = Clock::now() + time; !condition(); poll(nullptr, 0, std::min(millis_until(end), 500)))
    if (Clock::now() >= end) return false;
  return true;
}

// Those of --hung for the same job.
Options options_for_looks(const Options& given) {
  Options options = without_lasting_outputs(given);
  options.hung = options.is_watching = true;
  options.exec = options.trial = options.measure = false;
  options.launch = options.programs = options.host_lists = {};
  options.hostfile = "";
  std::erase(options.skip, "hung");
  return options;
}

class Watcher {
 public:
  Watcher(const Options& given, const Config& config, Ties ties)
      : given_(given), criteria_(load_criteria(options_, config)), ties_(std::move(ties)) {}

  void run() {
    if (given_.hung) look_once();
    while (!await([&] { return ties_.has_ended(); }, course_.next_pause())) look_once();
  }

  bool has_reported() const { return course_.has_reported(); }
  // Of the last look, if it reached them over ssh.
  const Strings& hosts() const { return hosts_; }

 private:
  void look_once() {
    if (ties_.is_suspended()) return course_.note_gap();
    if (options_.job.empty() && glances_.has_job_advanced(options_)) {
      blind_since_.reset();
      return course_.note_progress();
    }
    options_.only = course_.needs_all_checks() ? given_.only : Strings{"hung"};
    options_.standstill = course_.standstill(Clock::now());
    const auto gather_once = [&] {
      return options_.job.empty() ? gather_beside_launcher(criteria_, Clock::now())
                                  : gather_for_batch_job(criteria_, Clock::now());
    };
    Look look =
        take_looks({gather_once}, 30 * options_.login_limit(), [] { return is_dismissed != 0; }).front();
    if (look.snapshot && !ties_.is_suspended() && is_dismissed == 0) return judge(*look.snapshot);
    course_.note_gap();
    note_blindness(look.failure);
  }

  void judge(Snapshot& snapshot) {
    const Outcome outcome = evaluate(snapshot, *make_starter(snapshot.job), criteria_);
    JobPicture picture = outcome.running_job.value_or(JobPicture{});
    // The user may have ignored the finding, or the site lowered it.
    if (picture.state == JobState::stuck && outcome.count(Severity::error) == 0)
      picture.state = JobState::quiet;
    picture.is_probably_stuck &= outcome.count(Severity::error) + outcome.count(Severity::warning) > 0;
    if (snapshot.options.transport == TransportKind::ssh) hosts_ = snapshot.job.names_of(snapshot.job.listed);
    const Course::Decision decision = course_.note_look(picture, Clock::now());
    if (decision.reports) report(snapshot);
    if (decision.ends_job) ties_.end(*snapshot.job.running);
    const bool is_unclear = !picture.shows_progress && picture.state == JobState::quiet && !has_reported();
    Strings gaps = picture.unseen;
    if (!outcome.unreached.empty())
      gaps = {"it cannot reach " + fold_briefly(snapshot.job.names_of(outcome.unreached))};
    note_blindness(is_unclear && !gaps.empty() ? gaps.back() : "");
  }

  void report(Snapshot& snapshot) const {
    Options options = options_;
    options.exec = given_.exec;
    options.deadline = options.timeout;
    judge_and_publish(snapshot, {options, criteria_.config}, Clock::now());
  }

  // A watch that cannot see must not pass for one that finds nothing.
  void note_blindness(const std::string& reason) {
    if (reason.empty()) return blind_since_.reset();
    if (!blind_since_) blind_since_ = Clock::now();
    if (Clock::now() - *blind_since_ >= 1min && !std::exchange(has_told_of_blindness_, true))
      say(options_.redact ? "--watch may miss a hang of this job; see why with: clustercheck --hung"
                          : "--watch may miss a hang of this job: " + reason);
  }

  const Options& given_;
  Options options_ = options_for_looks(given_);
  Criteria criteria_;
  Ties ties_;
  Course course_{Millis(static_cast<std::int64_t>(given_.watch * 1000)), given_.end_stuck};
  Glances glances_{given_.exec};
  Strings hosts_;
  std::optional<Clock::time_point> blind_since_;
  bool has_told_of_blindness_ = false;
};

// Only the launcher is signalled, and it ends its ranks. One that waits for a rank which cannot end, or for
// its own output, needs to be asked twice or killed.
void end_launch(const RunningJob& job, const KeptLaunch& launch) {
  const auto is_the_launcher = [&](const ProcessEntry& process) {
    return process.id == job.process && process.started == job.started;
  };
  const auto child = read_process(launch.launcher);
  if (!child || child->parent != launch.keeper) return;
  const std::vector<ProcessEntry> family = families_of({*child}, list_processes());
  const auto launcher = std::ranges::find_if(family, is_the_launcher);
  if (launcher == family.end()) return;
  say(text("the job was stuck at three looks in a row, so {} is told to end it", job.name));
  for (const int signal : {SIGTERM, SIGTERM, SIGKILL}) {
    if (!is_running(*launcher)) return;
    launch.is_being_ended = true;
    kill(job.process, signal);
    kill(job.process, SIGCONT);
    await([&] { return !is_running(*launcher); }, 10s);
  }
}

bool is_stopped(pid_t id) { return read_process(id).value_or(ProcessEntry{}).is_stopped; }

void watch_kept_launch(Options options, const Config& config, const KeptLaunch& launch) {
  struct sigaction dismissal {};
  dismissal.sa_handler = [](int) {
    is_dismissed = 1;
    // Standard output is /dev/null. Whoever reads the job's errors need not wait for the last look to end.
    dup2(STDOUT_FILENO, STDERR_FILENO);
  };
  sigaction(SIGTERM, &dismissal, nullptr);
  options.pid = launch.launcher;
  const auto has_ended = [&] {
    const bool is_over = read_process(launch.launcher).value_or(ProcessEntry{}).has_ended;
    // The launcher alone may have been continued.
    if (is_over && is_stopped(launch.keeper) && getppid() == launch.keeper) kill(launch.keeper, SIGCONT);
    return is_over || is_dismissed != 0;
  };
  try {
    Watcher(options, config,
            {has_ended, [&] { return is_stopped(launch.keeper) && is_stopped(launch.launcher); },
             [&](const RunningJob& job) { end_launch(job, launch); }})
        .run();
  } catch (const std::exception& error) {
    say(text("--watch has failed, and the job runs on: {}", error.what()));
  }
}

int watch_batch_job(const Options& options, const Config& config) {
  const auto found = find_job(options.job, options.login_limit());
  const LiveJobs& jobs = *found.first.live_jobs;
  const JobOutput output(found.second.output_files);
  std::optional<LiveJobs::NotRunning> end;
  bool is_running_now = true;
  auto next_question = Clock::now();
  const auto has_ended = [&] {
    if (Clock::now() < next_question) return false;
    next_question = Clock::now() + Millis(static_cast<std::int64_t>(std::min(options.watch, 60.0) * 1000));
    try {
      jobs.running_job(options.job, options.login_limit());
      is_running_now = true;
    } catch (const LiveJobs::NotRunning& state) {
      is_running_now = false;
      if (state.fate != LiveJobs::Fate::may_run) end = state;
    } catch (const Error&) {
      return false;
    }
    return end.has_value();
  };
  Watcher watcher(options, config, {has_ended, [&] { return !is_running_now; }});
  watcher.run();
  if (end->fate != LiveJobs::Fate::failed) return watcher.has_reported() ? exit_findings : 0;
  complain(end->what());
  if (const auto death = output.death()) report_death({*death}, {}, options, config);
  return exit_findings;
}

}  // namespace

int launch_and_watch(const Options& given, const Config& config, const std::function<int()>& launch) {
  const JobOutput output = JobOutput::of_this_process();
  Options options = given;
  options.output_start = output.start_of_errors();
  // A task that is left would hold a slot which the script's next launch may need.
  const bool looks_take_slots = any_in(all_schedulers(), [](const Scheduler& one) {
    return one.task_shell != nullptr && !one.own_job().empty();
  });
  const auto end = keep(launch, std::bind_front(watch_kept_launch, options, std::cref(config)),
                        output.descriptors(), looks_take_slots ? options.login_limit() : 0ms);
  if (!end) {
    complain("no process can be made for --watch; launching without it");
    return launch();
  }
  if (end->was_stuck) return exit_ended_as_stuck;
  const bool has_lost_reader = WIFSIGNALED(end->raw_status) && WTERMSIG(end->raw_status) == SIGPIPE;
  if (end->raw_status != 0 && !end->was_cancelled && !has_lost_reader)
    run_unless_cancelled(
        [&] { report_death(job_end_of(end->raw_status, output.death()), {}, options, config); },
        4 * options.login_limit());
  return end_like(end->raw_status);
}

int watch_running_job(const Options& given, const Config& config) {
  if (!given.job.empty()) return watch_batch_job(given, config);
  const ProcessEntry launcher = choose_launcher(given);
  Options options = given;
  options.pid = launcher.id;
  const JobOutput output({launcher.file("fd/1"), launcher.file("fd/2")});
  Watcher watcher(options, config, {[&] { return !is_running(launcher); }});
  watcher.run();
  const auto death = output.death();
  if (death) report_death({*death}, watcher.hosts(), options, config);
  return death || watcher.has_reported() ? exit_findings : 0;
}

}  // namespace cc
