#include "watch/keeper.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hung/facts.hpp"

namespace cc {
namespace {

bool cancels(int signal) {
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
}
bool stops(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

sigset_t set_of(std::optional<int> one_or_all) {
  sigset_t set;
  one_or_all ? sigemptyset(&set) : sigfillset(&set);
  if (one_or_all) sigaddset(&set, *one_or_all);
  return set;
}

// Takes a blocked signal, or returns -1 after the time.
int await_signal(std::optional<int> one_or_all, Millis time) {
  const sigset_t set = set_of(one_or_all);
  const timespec limit{time.count() / 1000, time.count() % 1000 * 1'000'000};
  return sigtimedwait(&set, nullptr, &limit);
}

void raise_as_by_default(int signal) {
  const sigset_t set = set_of(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

// The job's pipes must close when the job closes them.
void release_descriptors(const std::vector<int>& kept) {
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const auto& name : Root().list("/proc/self/fd")) {
    const int number = static_cast<int>(to_integer(name).value_or(STDERR_FILENO));
    if (number < STDERR_FILENO)
      dup2(nothing.get(), number);
    else if (number != STDERR_FILENO && number != nothing.get() && !has(kept, number))
      close(number);
  }
}

// The child is in a session of its own, where no terminal's signal reaches it or what it starts.
pid_t start_apart(const std::function<void()>& step) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child != 0) return child;
  setsid();
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) std::signal(signal, SIG_DFL);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const sigset_t all = set_of(std::nullopt);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
  forbid_core_files();
  try {
    if (getppid() == parent) step();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

// Returns whether the child has ended.
bool await_child(pid_t child, Millis limit) {
  for (const auto end = Clock::now() + limit; waitpid(child, nullptr, WNOHANG) == 0;)
    if (Clock::now() >= end || cancels(await_signal(std::nullopt, Millis(millis_until(end))))) return false;
  return true;
}

// A terminal, a shell or a scheduler signals all of a job's processes, and then the launcher must not get the
// signal twice. Nothing in a signal says whom else it went to, so an idle process in the group is asked.
class Bystander {
 public:
  Bystander() {
    std::array<int, 2> ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    line_ = Fd(ends[0]);
    const Fd other_end(ends[1]);
    id_ = fork();
    if (id_ == 0) answer(other_end.get());
  }
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander() {
    if (id_ > 0 && kill(id_, SIGKILL) == 0) waitpid(id_, nullptr, 0);
  }

  bool has_got(int signal) const {
    const timeval patience{.tv_sec = 2, .tv_usec = 0};
    int answer = 0;
    setsockopt(line_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    while (recv(line_.get(), &answer, sizeof answer, MSG_DONTWAIT) > 0) continue;
    return send(line_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
           recv(line_.get(), &answer, sizeof answer, 0) > 0 && answer == signal;
  }

 private:
  [[noreturn]] static void answer(int line) {
    // By its name, killall and pkill would reach it and the keeper, and not the launcher.
    prctl(PR_SET_NAME, checks::hung::bystander_name);
    release_descriptors({line});
    close(STDERR_FILENO);
    for (int signal = 0; recv(line, &signal, sizeof signal, 0) > 0;) {
      signal = await_signal(signal, 100ms);
      send(line, &signal, sizeof signal, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  Fd line_;
  pid_t id_ = -1;
};

// The caller's shell sees a job stop only if this process does. It follows a launcher that the terminal
// stops.
LaunchEnd relay_signals(pid_t launcher, const Bystander& bystander) {
  LaunchEnd end;
  bool is_stopped = false;
  int stop_signal = 0;
  Clock::time_point stop_expires;
  while (true) {
    for (int raw = 0; waitpid(launcher, &raw, WNOHANG | WUNTRACED | WCONTINUED) == launcher;) {
      is_stopped = WIFSTOPPED(raw);
      end.raw_status = raw;
      if (WIFEXITED(raw) || WIFSIGNALED(raw)) return end;
    }
    if (is_stopped && stop_signal != 0 && Clock::now() < stop_expires)
      raise_as_by_default(std::exchange(stop_signal, 0));
    const int signal = await_signal(std::nullopt, 1h);
    if (signal < 0 || signal == SIGCHLD) continue;
    end.was_cancelled |= cancels(signal);
    if (stops(signal) || signal == SIGCONT) stop_signal = stops(signal) ? signal : 0;
    stop_expires = Clock::now() + 5s;
    const bool went_to_group = bystander.has_got(signal);
    if (!went_to_group || getpgid(launcher) != getpgrp()) kill(launcher, signal);
    // timeout signals its child and then the group, which the launcher would have taken as one signal.
    if (went_to_group && await_signal(signal, 0ms) == signal) bystander.has_got(signal);
  }
}

}  // namespace

std::optional<LaunchEnd> keep(const std::function<int()>& launch,
                              const std::function<void(const KeptLaunch&)>& watch,
                              const std::vector<int>& kept, Millis time_to_leave) {
  void* shared =
      mmap(nullptr, sizeof(std::atomic<bool>), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return std::nullopt;
  auto& is_being_ended = *new (shared) std::atomic<bool>(false);
  const sigset_t all = set_of(std::nullopt);
  sigset_t callers_mask;
  sigprocmask(SIG_BLOCK, &all, &callers_mask);
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
  const auto restore_signals = [&] {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &callers_mask, nullptr);
  };
  const pid_t keeper = getpid();
  const pid_t launcher = fork();
  if (launcher <= 0) restore_signals();
  if (launcher == 0) _exit(launch());
  if (launcher < 0) return std::nullopt;

  release_descriptors(kept);
  const pid_t watcher = start_apart([&] { watch({keeper, launcher, is_being_ended}); });
  LaunchEnd end = relay_signals(launcher, Bystander());
  // A signal to the whole group may end the launcher before this process has taken it.
  for (int signal = 0; (signal = await_signal(std::nullopt, 0ms)) > 0;) end.was_cancelled |= cancels(signal);
  end.was_stuck = is_being_ended;
  if (watcher > 0 && kill(watcher, SIGTERM) == 0) await_child(watcher, time_to_leave);
  return end;
}

void run_unless_cancelled(const std::function<void()>& step, Millis limit) {
  const pid_t child = start_apart(step);
  if (child > 0 && !await_child(child, limit)) kill(child, SIGTERM);
}

int end_like(int raw_status) {
  constexpr int shell_offset = 128;
  if (!WIFSIGNALED(raw_status)) return WEXITSTATUS(raw_status);
  prctl(PR_SET_DUMPABLE, 0);
  raise_as_by_default(WTERMSIG(raw_status));
  return shell_offset + WTERMSIG(raw_status);
}

}  // namespace cc
