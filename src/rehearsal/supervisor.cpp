#include "rehearsal/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/process/invocation.hpp"
#include "lib/process/process_table.hpp"
#include "rehearsal/answers.hpp"
#include "rehearsal/nets.hpp"

namespace cc::rehearsal {
namespace {

constexpr Millis tick = 100ms, time_for_stragglers = 300ms, time_for_polling = 2s;

void limit(int resource, rlim_t most) {
  rlimit limits{};
  getrlimit(resource, &limits);
  limits.rlim_cur = limits.rlim_max = std::min(limits.rlim_max, most);
  setrlimit(resource, &limits);
}

// The ticks interrupt the wait for the script.
void start_ticks() {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  const timeval period{0, std::chrono::microseconds(tick).count()};
  const itimerval timer{period, period};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void reset_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
}

pid_t thread_of_event(pid_t stopped) {
  unsigned long other = 0;
  ptrace(PTRACE_GETEVENTMSG, stopped, nullptr, &other);
  return static_cast<pid_t>(other);
}

// The system's collector of cores takes no notice of a limit of 0.
bool would_dump_core(pid_t thread, int signal) {
  if (!has(std::array{SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS},
           signal))
    return false;
  const std::string status = Root().read(text("/proc/{}/status", thread)).value_or("");
  const auto is_among = [&](const char* set) {
    return (std::strtoull(after(status, set).c_str(), nullptr, 16) >> (signal - 1) & 1U) != 0;
  };
  return !is_among("\nSigCgt:") && !is_among("\nSigIgn:");
}

class Supervisor {
 public:
  Supervisor(const Stage& stage, const std::string& folder) : stage_(stage), folder_(folder) {}

  Transcript run() {
    try {
      set_stage();
      keep_to_one_cpu();
      start_script();
      start_ticks();
      follow();
    } catch (const CapReached& cap) {
      transcript_.cut = cap.what();
    } catch (const Error& error) {
      transcript_.obstacle = error.what();
    }
    end_all();
    if (problems_.reading && transcript_.obstacle.empty())
      read_some(problems_.reading.get(), transcript_.obstacle);
    return std::move(transcript_);
  }

 private:
  struct Thread {
    pid_t process = 0;
    std::optional<Replaced> to_finish = {};
  };

  void set_stage() {
    jail_.tree.hide(folder_);
    for (const Prop& prop : stage_.props) {
      const File& file = jail_.tree.plant(prop.path, prop.content);
      if (!prop.shown_as.empty()) jail_.witness.name_script(file, prop.shown_as);
    }
  }

  // Script and supervisor take turns, and waking another CPU for each turn would double the jail's cost.
  void keep_to_one_cpu() {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    if (sched_getaffinity(0, sizeof jail_.all_cpus, &jail_.all_cpus) == 0)
      sched_setaffinity(0, sizeof one, &one);
  }

  // The script gets no descriptor of ours. It starts only once it is traced, and inside both nets.
  [[noreturn]] void become_script(const Fd& go) {
    try {
      if (std::string word; !read_some(go.get(), word)) _exit(1);
      const Fd input(open("/dev/null", O_RDONLY | O_CLOEXEC));
      const Fd output(
          open(jail_.tree.backing(jail_.witness.output).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
      if (dup2(input.get(), STDIN_FILENO) < 0 || dup2(output.get(), STDOUT_FILENO) < 0 ||
          dup2(output.get(), STDERR_FILENO) < 0 || setsid() < 0)
        throw Error("the script cannot be cut off from this terminal: {}", errno_text());
      limit(RLIMIT_FSIZE, caps::file);
      if (stage_.nets.landlock) enter_landlock(folder_, Party::script);
      if (stage_.nets.seccomp) enter_seccomp(handled_calls());
      if (!apply(EnvironmentChange{true, {}, stage_.environment, stage_.directory}))
        throw Error("{} cannot be entered: {}", stage_.directory, errno_text());
      execute({.argv = stage_.command, .role = Role::asked_for});
      throw Error("{} cannot be started: {}", stage_.command.front(), errno_text());
    } catch (const Error& error) {
      write_all(problems_.writing.get(), error.what());
    }
    _exit(1);
  }

  void start_script() {
    Pipe go = open_pipe();
    problems_ = open_pipe();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    main_ = fork();
    if (main_ == 0) {
      go.writing.close();
      become_script(go.reading);
    }
    problems_.writing.close();
    if (main_ < 0) throw Error("cannot start a process: {}", errno_text());
    const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                         PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
    if (ptrace(PTRACE_SEIZE, main_, nullptr, options) != 0)
      throw Error("ptrace is not allowed here ({})", errno_text());
    meet(main_);
    write_all(go.writing.get(), "go");
  }

  // A new thread may stop before its parent's fork is reported, or only after the parent has ended.
  Thread& meet(pid_t id) {
    if (const auto known = threads_.find(id); known != threads_.end()) return known->second;
    const std::string status = Root().read(text("/proc/{}/status", id)).value_or("");
    const pid_t process = std::atoi(after(status, "\nTgid:").c_str());
    const pid_t parent = std::atoi(after(status, "\nPPid:").c_str());
    Thread& thread = threads_[id] = {process};
    if (process == id) {
      Actor& actor = jail_.actors[id] = jail_.actors.contains(parent) ? jail_.actors.at(parent) : Actor{};
      actor.id = id;
      actor.parent = parent;
      actor.said.clear();
    }
    if (jail_.actors.size() > caps::processes) throw CapReached("the limit of {} processes", caps::processes);
    if (threads_.size() > caps::threads) throw CapReached("the limit of {} threads", caps::threads);
    return thread;
  }

  void part_from(pid_t id, int status) {
    threads_.erase(id);
    auto entry = jail_.actors.extract(id);
    if (entry.empty()) return;
    Actor& actor = entry.mapped();
    // A child that cannot become its command may leave it to the parent to complain.
    if (actor.has_just_missed && actor.misses.back().use == Use::execute &&
        jail_.actors.contains(actor.parent))
      jail_.actors.at(actor.parent).note_miss(actor.misses.back());
    jail_.witness.note_exit(actor, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                            id == main_);
    if (id == main_) main_ended_ = Clock::now();
  }

  // Returns the signal that the thread is to get.
  int handle_stop(pid_t id, Thread& thread, int status) {
    const int event = status >> 16, signal = WSTOPSIG(status);
    const auto to_finish = std::exchange(thread.to_finish, std::nullopt);
    if (event == PTRACE_EVENT_SECCOMP) {
      thread.to_finish = answer_call(jail_, jail_.actors[thread.process], id);
    } else if (event == PTRACE_EVENT_EXEC) {
      // A thread that executes takes over the number of its process.
      if (const pid_t former = thread_of_event(id); former != id) threads_.erase(former);
    } else if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE) {
      if (const pid_t child = thread_of_event(id); is_in_jail(child)) meet(child);
    } else if (signal == (SIGTRAP | 0x80)) {
      if (to_finish) finish_call(*to_finish, id);
    } else if (event == 0) {
      if (signal == SIGXFSZ)
        jail_.witness.note_departure("a file reached the limit of " + size_text(caps::file));
      return would_dump_core(id, signal) ? SIGKILL : signal;
    }
    return 0;
  }

  void hold_to_caps() {
    std::int64_t pages = 0;
    for (const auto& [id, actor] : jail_.actors)
      if (const auto process = read_process(id)) pages += process->resident_pages;
    if (pages * getpagesize() > caps::memory)
      throw CapReached("the limit of {} of memory", size_text(caps::memory));
    jail_.scratch.measure_all();
    if (const auto& since = jail_.witness.polls_since; since && Clock::now() > *since + time_for_polling)
      throw CapReached("a loop that sleeps until something happens");
    if (Clock::now() > began_ + stage_.limit)
      throw CapReached("the limit of {:g} s", static_cast<double>(stage_.limit.count()) / 1000);
  }

  // What the script leaves in the background gets a moment, in which it may yet launch.
  void follow() {
    for (auto next_look = began_ + tick; !main_ended_ || Clock::now() < *main_ended_ + time_for_stragglers;) {
      if (Clock::now() >= next_look) {
        hold_to_caps();
        next_look = Clock::now() + tick / 2;
      }
      int status = 0;
      const pid_t id = waitpid(-1, &status, __WALL);
      if (id < 0 && errno != EINTR) return;
      if (id < 0) continue;
      if (!WIFSTOPPED(status)) {
        part_from(id, status);
        continue;
      }
      try {
        Thread& thread = meet(id);
        const long signal = handle_stop(id, thread, status);
        ptrace(thread.to_finish ? PTRACE_SYSCALL : PTRACE_CONT, id, nullptr, signal);
      } catch (const BadAddress&) {
        kill(id, SIGKILL);
      }
    }
  }

  // A thread that is killed at a call's stop never makes the call.
  void end_all() {
    for (const auto& [id, thread] : threads_)
      if (is_in_jail(id)) kill(id, SIGKILL);
    for (const auto deadline = Clock::now() + 1s; Clock::now() < deadline;) {
      int status = 0;
      const pid_t id = waitpid(-1, &status, __WALL);
      if (id < 0 && errno != EINTR) return;
      if (id > 0 && WIFSTOPPED(status)) kill(id, SIGKILL);
    }
  }

  const Stage& stage_;
  const std::string& folder_;
  Jail jail_{Scratch(folder_)};
  Transcript& transcript_ = jail_.witness.transcript;
  std::map<pid_t, Thread> threads_;
  Pipe problems_;  // why the script could not be started
  pid_t main_ = -1;
  Clock::time_point began_ = Clock::now();
  std::optional<Clock::time_point> main_ended_;
};

}  // namespace

Transcript supervise(const Stage& stage, const std::string& scratch_folder) {
  try {
    reset_signals();
    forbid_core_files();
    if (stage.nets.landlock) enter_landlock(scratch_folder, Party::supervisor);
    return Supervisor(stage, scratch_folder).run();
  } catch (const std::exception& error) {
    Transcript nothing;
    nothing.obstacle = error.what();
    return nothing;
  }
}

}  // namespace cc::rehearsal
