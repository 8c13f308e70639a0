// The life of a trial on one host: the folder, and the keeper that tidies up however the run ends.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "trial/host.hpp"

namespace cc::checks::trial {
namespace {

constexpr Millis time_to_stop = 2s;

void await_signal(int number) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, number);
  while (sigwaitinfo(&wanted, nullptr) < 0) {
  }
}

Place prepare_host(const PrepareArguments& arguments, OperationContext& context) {
  // Held back from here on, so that the end of the session cannot slip in before the keeper waits for it.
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
  context.tidies_up = true;
  context.afterwards = [folder, lock] {
    await_signal(SIGTERM);
    for (const auto& attempt : Root().glob(folder->own("*"))) await_launcher(attempt, true, time_to_stop);
    end_processes(*folder);
    folder->remove();
  };
  return {folder->path()};
}

NoArguments conclude_attempt(const EndArguments& arguments, OperationContext& /*context*/) {
  const std::string attempt = Folder::of(arguments.attempt.mark).of_attempt(arguments.attempt.name);
  if (arguments.passed) append_to(attempt + "/release", "");
  if (arguments.passed) await_launcher(attempt, false, Millis(arguments.wait_ms));
  await_launcher(attempt, true, std::min(time_to_stop, 3s - Millis(arguments.wait_ms)));
  return {};
}

NoArguments sweep_host(const Attempt& attempt, OperationContext& /*context*/) {
  end_processes(Folder::of(attempt.mark));
  return {};
}

}  // namespace

Implementations operations() {
  return {implement(prepare, prepare_host),
          implement(start_launcher, supervise_launcher),
          implement(watch, watch_host),
          implement(conclude, conclude_attempt),
          implement(sweep, sweep_host),
          {.name = rank_option, .blocking = Blocking::maybe, .run = {}, .main = act_as_rank}};
}

}  // namespace cc::checks::trial
