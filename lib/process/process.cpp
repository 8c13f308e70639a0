#include "lib/process/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "lib/process/harm.hpp"

namespace cc {
namespace {

constexpr Millis longest_own_pause = 1s;
bool discounts_gaps = false;
Clock::time_point last_look;
Clock::duration lost_time{};

// Returns the child's end, and leaves the parent's in `ours`.
Fd connect_stream(Fd& ours, bool parent_writes) {
  Pipe pipe = open_pipe();
  ours = std::move(parent_writes ? pipe.writing : pipe.reading);
  fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  return std::move(parent_writes ? pipe.reading : pipe.writing);
}

constexpr const char* own_libraries_variable = "CLUSTERCHECK_OWN_LIBRARY_PATH";

// A relative folder would lie in the job's directory.
std::string absolute_folders_in(const std::string& path) {
  return join(without(split(path, ":"), [](const std::string& folder) { return !folder.starts_with("/"); }),
              ":");
}

void restore_own_search_paths(const Command& command) {
  const bool is_tool = command.role == Role::system_tool ||
                       (command.role == Role::remote_shell && base_name(command.argv.front()) == "ssh");
  if (!is_tool || environment(own_path_variable).empty()) return;
  setenv("PATH", environment(own_path_variable).c_str(), 1);
  setenv("LD_LIBRARY_PATH", environment(own_libraries_variable).c_str(), 1);
  if (environment(own_libraries_variable).empty()) unsetenv("LD_LIBRARY_PATH");
}

[[noreturn]] void become(const Command& command) {
  if (command.detached) setsid();
  for (const int number : {SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGXFSZ}) std::signal(number, SIG_DFL);
  if (command.stop_signal == no_signal) std::signal(SIGPIPE, SIG_IGN);
  if (command.body) {
    Clock::discount_gaps(false);
    close_inherited_descriptors();
    _exit(command.body());
  }
  if (command.role != Role::asked_for) {
    withhold_variables(Withheld::all);
    forbid_core_files();
  }
  restore_own_search_paths(command);
  execute(command);
  write_all(STDERR_FILENO, text("{}{}: {}\n", start_failure_mark, command.argv.front(), errno_text()));
  _exit(127);
}

}  // namespace

Clock::time_point Clock::now() {
  const time_point real = steady_clock::now();
  const duration gap = real - std::exchange(last_look, real);
  if (discounts_gaps && gap > longest_own_pause) lost_time += gap;
  return real - lost_time;
}

void Clock::discount_gaps(bool discounts) {
  now();
  discounts_gaps = discounts;
}

Process::Process(const Command& command)
    : detached_(command.detached), takes_signals_(command.stop_signal != no_signal) {
  const Fd child_in = connect_stream(in, true);
  const Fd child_out = connect_stream(out, false);
  const Fd child_err = connect_stream(err, false);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw Error("cannot start a process: {}", errno_text());
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, command.stop_signal);
  if (getppid() != parent) _exit(1);
  dup2(child_in.get(), STDIN_FILENO);
  dup2(child_out.get(), STDOUT_FILENO);
  dup2(child_err.get(), STDERR_FILENO);
  become(command);
}

Process::~Process() {
  if (status_ || !takes_signals_) return;
  signal(SIGKILL);
  // A child stuck on a dead mount cannot be reaped, and must not take its parent with it.
  const auto patience = Clock::now() + 200ms;
  while (!status() && Clock::now() < patience) usleep(100);
}

void Process::signal(int number) const {
  if (status_ || !takes_signals_) return;
  if (!detached_ || kill(-pid_, number) != 0) kill(pid_, number);
}

std::optional<int> Process::status() {
  int raw = 0;
  // -1 means that the caller ignores SIGCHLD, so the kernel has reaped the child already.
  if (!status_ && waitpid(pid_, &raw, WNOHANG) != 0)
    status_ = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
  return status_;
}

Output run(const Command& command, Millis limit, std::size_t most_output) {
  const auto deadline = Clock::now() + limit;
  Process process(command);
  process.in.close();
  Output output;
  while (Clock::now() < deadline && !output.flooded) {
    // The status comes before the poll, so that no output is missed. Grandchildren may hold the pipes open.
    const auto status = process.status();
    std::array<pollfd, 2> streams{{{process.out.get(), POLLIN, 0}, {process.err.get(), POLLIN, 0}}};
    const bool open = process.out || process.err;
    const int ready =
        poll(streams.data(), streams.size(), status || !open ? 0 : std::min(millis_until(deadline), 50));
    if (ready == 0 && status) {
      output.status = status;
      break;
    }
    if (!open) usleep(200);
    if (streams[0].revents != 0 && !read_some(process.out.get(), output.out)) process.out.close();
    if (streams[1].revents != 0 && !read_some(process.err.get(), output.err)) process.err.close();
    output.flooded = output.out.size() + output.err.size() > most_output;
  }
  return output;
}

void execute(const Command& command, const std::string& name) {
  for (const auto& [variable, value] : command.variables) {
    if (value.empty())
      unsetenv(variable.c_str());
    else
      setenv(variable.c_str(), value.c_str(), 1);
  }
  std::vector<char*> words;
  for (const auto& word : command.argv) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  if (!name.empty()) words.front() = const_cast<char*>(name.c_str());
  if (may_run(command))
    execvp(command.argv.front().c_str(), words.data());
  else
    errno = EPERM;
}

Variables with_own_search_paths(Variables of_job) {
  of_job[own_path_variable] = absolute_folders_in(search_path() + ":/usr/bin:/bin");
  of_job[own_libraries_variable] = absolute_folders_in(environment("LD_LIBRARY_PATH"));
  return of_job;
}

void set_library_path_of_tools(const std::string& path) {
  setenv(own_path_variable, search_path().c_str(), 1);
  setenv(own_libraries_variable, path.c_str(), 1);
}

std::string search_path_of_tools() {
  const std::string own = environment(own_path_variable);
  return own.empty() ? search_path() : own;
}

std::optional<std::int64_t> soft_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return static_cast<std::int64_t>(limit.rlim_cur);
}

// The kernel cuts a wish for all CPUs down to those of the control group.
int count_reachable_cpus() {
  cpu_set_t own;
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof own, &own) != 0) return 0;
  std::memset(&all, 0xff, sizeof all);
  const bool is_known =
      sched_setaffinity(0, sizeof all, &all) == 0 && sched_getaffinity(0, sizeof all, &all) == 0;
  sched_setaffinity(0, sizeof own, &own);
  return is_known ? CPU_COUNT(&all) : 0;
}

void forbid_core_files(pid_t process) {
  rlimit limit{};
  if (prlimit(process, RLIMIT_CORE, nullptr, &limit) != 0 || limit.rlim_cur == 0) return;
  limit.rlim_cur = 0;
  prlimit(process, RLIMIT_CORE, &limit, nullptr);
}

std::string cached_probe_path() {
  const std::string path = Root().resolve("/proc/self/exe").value_or("");
  return base_name(dir_name(path)).starts_with(".clustercheck-") ? path : "";
}

// closefrom would need glibc 2.34.
void close_inherited_descriptors() {
  for (const auto& name : Root().list("/proc/self/fd"))
    if (const auto number = to_integer(name); number > STDERR_FILENO) close(static_cast<int>(*number));
}

}  // namespace cc
