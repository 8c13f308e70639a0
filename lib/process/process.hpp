// Child processes. None is started through a local shell, and none outlives its parent.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>

#include "lib/base/files.hpp"

namespace cc {

using Millis = std::chrono::milliseconds;
using namespace std::chrono_literals;

// The clock for the deadlines after which a host is given up on.
struct Clock : std::chrono::steady_clock {
  static time_point now();
  // For a process that looks at the clock many times a second. A gap of over a second then means that the
  // process itself was held up, as by Ctrl-Z, so the gap does not count towards any deadline.
  static void discount_gaps(bool discounts);
};

inline int millis_until(Clock::time_point moment) {
  return static_cast<int>(
      std::max<std::int64_t>(0, std::chrono::ceil<Millis>(moment - Clock::now()).count()));
}

// Why a command would be started. may_run says what each role allows.
enum class Role {
  system_tool,     // getent and its like, named by clustercheck itself
  own_program,     // one of our helpers
  launcher,        // mpirun and its like, perhaps behind taskset or numactl
  daemon,          // the one that Open MPI's launcher asks an experiment's stand-in to start
  launcher_tool,   // ompi_info and its like
  listing,         // the loader, to list a program's libraries
  python,          // the program's interpreter, on our own script
  syntax_check,    // the system's bash or dash, told only to read a script
  wrapper,         // taskset and its like, on /bin/true
  container,       // a container runtime in a harmless form, on our stand-in
  before_program,  // whatever stands before the word that --program names
  image_login,     // an image's shell, for --image --trial
  remote_shell,    // the launch's own, or that of --ssh
  asked_for,       // by --exec, --rehearse or --checks-dir; only these get the whole environment
};

constexpr int no_signal = 0;

struct Command {
  Strings argv;
  Variables variables = {};  // on top of the parent's; an empty value removes one
  bool detached = false;     // in its own session, so that it cannot prompt on the terminal
  // What it gets when the parent dies. With no_signal it never gets any, and must end when its input does.
  int stop_signal = SIGKILL;
  std::function<int()> body = {};  // runs in the child in place of argv
  Role role = Role::system_tool;
  Strings named_programs = {};  // by --program; the command is refused if it could start one of them
};

// The one place that decides what may be started, and the default is no. Process and execute ask it.
// docs/safety.md lists every caller.
bool may_run(const Command& command);
// The first of the programs that the words still name, also inside a quoted command or by another path; or
// "". It knows nothing of how a launch line is read, so that no mistake there can start the user's program.
std::string program_named_in(const Strings& words, const Strings& programs);
bool is_launcher_name(const std::string& name);
// The launcher's name, such as "mpirun", if the word or the file that it links to has such a name; else "".
std::string launcher_name_of(const std::string& word);

// Whether the file is a compiled launcher of a known MPI or of Slurm, and not just called like one.
bool is_real_launcher(const std::string& path);
// Where this variable is set, the user has not named the launcher, and only such a one may run.
constexpr const char* found_launcher_variable = "CLUSTERCHECK_FOUND_LAUNCHER";

// Whether the program, given as a path or found on the PATH, really lies in /usr/bin, /sbin or the like.
bool is_system_program(const std::string& word);

// Whether a message of the kernel's or the loader's says that a file may not be run or opened.
inline bool says_refusal(std::string_view message) {
  return contains_any(message, {"Operation not permitted", "Permission denied"});
}

// Whether the loader says that a program's libraries are missing, or are too old for it.
inline bool is_loaders_complaint(std::string_view message) {
  return contains_any(
      message, {"error while loading shared libraries", "not found (required by", "symbol lookup error"});
}

// A running child with pipes on all three streams. Destruction kills and reaps it.
class Process {
 public:
  explicit Process(const Command& command);  // throws Error
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return pid_; }
  void signal(int number) const;
  // The exit status, or 128 plus the signal, once the child has ended.
  std::optional<int> status();

  Fd in, out, err;  // non-blocking

 private:
  pid_t pid_ = -1;
  bool detached_, takes_signals_;
  std::optional<int> status_;
};

struct Output {
  std::optional<int> status;  // nothing if it had to be killed
  bool flooded = false;       // it was killed for printing too much
  std::string out, err;
  bool ok() const { return status == 0; }
};

// A child that cannot become its command writes this mark, the program and the reason to its standard error.
constexpr const char* start_failure_mark = "cannot run ";

// Runs a command to its end, with no input. A program that cannot start gives status 127.
Output run(const Command& command, Millis limit, std::size_t most_output = 1U << 20U);

// Becomes the command, under `name` if one is given. Returns only if it cannot or may not be started, with
// the reason in errno. The environment is this process's, with the command's variables.
void execute(const Command& command, const std::string& name = "");

// Under --hung this process takes on a job's variables, and hands them on to the probes. Returns the job's
// variables, with a note of our own search paths, by which system tools and their libraries are still found.
Variables with_own_search_paths(Variables of_job);
constexpr const char* own_path_variable = "CLUSTERCHECK_OWN_PATH";
// From now on, system tools and ssh are started with this in place of LD_LIBRARY_PATH.
void set_library_path_of_tools(const std::string& path);
// Where system tools are looked for.
std::string search_path_of_tools();

// This process's limit for a resource; nothing means unlimited.
std::optional<std::int64_t> soft_limit(int resource);

// How many CPUs this process could use without its binding; 0 if that is not known.
int count_reachable_cpus();

// For this process and its children. The hard limit stays, or a wrapper's "ulimit -c unlimited" would fail.
void forbid_core_files(pid_t process = 0);

// This program's path if it is a probe in the cache, or else "".
std::string cached_probe_path();

// For a forked child that will not exec: closes everything above the standard streams.
void close_inherited_descriptors();

}  // namespace cc
