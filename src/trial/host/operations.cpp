// The life of a trial on one host: the folder, and the keeper that tidies up however the run ends.
#include "trial/host/operations.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

constexpr Millis time_to_stop = 2s;
// The nodes look at their processes before the head's launcher takes them down.
constexpr Millis head_start = 150ms;
// A login that was under way when the launcher ended may still start a daemon.
constexpr Millis time_for_latecomers = 600ms;

void pause_for(Millis time) { usleep(static_cast<useconds_t>(time.count() * 1000)); }

void tidy_up(const Folder& folder) {
  if (!Root().exists(folder.own("swept"))) {
    end_helpers(folder, "");
    pause_for(head_start);
    end_helpers(folder, "");
    for (const auto& attempt : Root().glob(folder.own("*"))) await_launcher(attempt, true, time_to_stop);
    for (const auto until = Clock::now() + time_for_latecomers; Clock::now() < until; pause_for(30ms))
      end_processes(folder);
  }
  end_processes(folder);
  folder.remove();
}

void remove_abandoned_folders() {
  for (const Folder& folder : Folder::abandoned(false)) folder.remove();
}

Place prepare_host(const PrepareArguments& arguments, OperationContext& context) {
  for (const Folder& folder : Folder::abandoned(true)) folder.remove();
  if (const std::string objection = objection_on_this_host(arguments.vetting); !objection.empty())
    return {"", objection};
  // SIGTERM is blocked from here on, so that the session's end cannot slip in before the keeper waits for it.
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  const std::optional<Folder> folder = Folder::create(arguments);
  if (!folder) return {};
  const auto lock =
      std::make_shared<Fd>(open(folder->own("lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  flock(lock->get(), LOCK_EX);
  write_all(lock->get(), own_start_time());
  append_to(folder->own("signatures"), arguments.signature + "\n");
  for (const std::string& base : {arguments.temporary, environment("TMPDIR"), environment("TEMP"),
                                  environment("TMP"), std::string("/tmp")})
    note_temporary_folder(*folder, base);
  context.tidies_up = true;
  context.afterwards = [folder, lock, ending] {
    while (sigwaitinfo(&ending, nullptr) < 0) continue;
    tidy_up(*folder);
  };
  return {folder->path(), "", !arguments.vetting.is_head && soft_limit(RLIMIT_CORE) != 0};
}

NoArguments conclude_attempt(const EndArguments& arguments, OperationContext& /*context*/) {
  const Folder folder = Folder::of(arguments.attempt.mark);
  const std::string attempt = folder.of_attempt(arguments.attempt.name);
  if (arguments.passed) {
    append_to(attempt + "/release", "");
    await_launcher(attempt, false, Millis(arguments.wait_ms));
  } else {
    end_helpers(folder, arguments.attempt.name);
    pause_for(head_start);
  }
  await_launcher(
      attempt, true,
      std::min(arguments.is_hurried ? time_to_stop / 4 : time_to_stop, 3s - Millis(arguments.wait_ms)));
  return {};
}

NoArguments sweep_host(const Attempt& attempt, OperationContext& /*context*/) {
  const Folder folder = Folder::of(attempt.mark);
  end_processes(folder);
  append_to(folder.own("swept"), "");
  return {};
}

}  // namespace

Implementations operations() {
  return {
      implement(prepare, prepare_host),
      implement(start_launcher, supervise_launcher),
      implement(take_calls, collect_calls),
      implement(start_daemon, supervise_daemon),
      implement(end_call, answer_call),
      implement(brief, brief_host),
      implement(sightings_operation, read_sightings),
      implement(watch, watch_host),
      implement(read_waits, waits_of_trial),
      implement(conclude, conclude_attempt),
      implement(sweep, sweep_host),
      implement(survey, survey_host),
      implement(lend, lend_piece),
      implement(borrow, borrow_piece),
      implement(patch, patch_host),
      {.name = daemon_option, .blocking = Blocking::maybe, .run = {}, .main = act_as_daemon},
      {.name = rank_option, .blocking = Blocking::maybe, .run = {}, .main = act_as_rank},
      {.name = named_stand_in_prefix, .blocking = Blocking::maybe, .run = {}, .main = act_as_named_program},
      {.name = inner_stand_in_prefix, .blocking = Blocking::maybe, .run = {}, .main = act_within_enclosure},
      {.name = ssh_option, .blocking = Blocking::maybe, .run = {}, .main = act_as_ssh},
      {.name = task_shell_option, .blocking = Blocking::maybe, .run = {}, .main = act_as_task_shell},
      {.name = "", .blocking = Blocking::never, .run = {}, .at_start = remove_abandoned_folders}};
}

}  // namespace cc::trial
