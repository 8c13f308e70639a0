// The stand-in: what the launcher starts in the program's place. It looks at the program in the environment
// that the rank really got, and then runs the helper, which loads the MPI library.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host.hpp"

namespace cc::checks::trial {
namespace {

constexpr Millis time_to_inspect = 120s;

// What is certain to stop the program, or "".
std::string problem_with(const Binary& binary) {
  if (!binary.hidden_by.empty() && binary.part != Part::script && !contains(binary.name, "/")) return "";
  if (binary.presence == Presence::missing) return binary.name + " is not found";
  if (binary.presence == Presence::not_executable) return binary.name + " is not executable";
  if (binary.presence == Presence::cannot_load && binary.part == Part::wrapper)
    return text("{} fails: {}", binary.name, binary.problem);
  if (binary.presence == Presence::cannot_load && binary.hidden_by.empty())
    return text("{} cannot be loaded: {}", binary.name, binary.problem);
  for (const auto& module : binary.missing_modules)
    if (module.import == Import::certain && binary.hidden_by.empty())
      return text("Python finds no module {}", module.name);
  return "";
}

// The program's loader and search path, so that the MPI library finds what it would find in the real job.
Strings loader_words(const Binary& binary) {
  const std::string program = Root().resolve(binary.executable).value_or("");
  const Elf elf = read_elf(Root().map(program, whole_file).bytes());
  if (binary.mpi_library.empty() || elf.loader.empty()) return {};
  const std::string own = environment("LD_LIBRARY_PATH");
  const std::string path = elf.runpath.empty() ? elf.rpath + ":" + own : own + ":" + elf.runpath;
  return {elf.loader, "--library-path", join(split(expand_origin(path, program), ":"), ":")};
}

class StandIn {
 public:
  StandIn(const std::string& attempt, int program)
      : folder_(dir_name(Root().resolve("/proc/self/exe").value_or(""))),
        attempt_(folder_.of_attempt(attempt)),
        report_(text("{}/rank-{}", attempt_, getpid())),
        lock_(open(folder_.own("lock").c_str(), O_RDONLY | O_CLOEXEC)),
        instructions_(
            decode<Instructions>(Value::parse(read_input(folder_.path() + "/instructions", 1U << 26U)))),
        program_(program) {
    if (const auto task = to_integer(environment(instructions_.task_variable)))
      program_ =
          static_cast<int>(program_of_task(instructions_.tasks, static_cast<int>(*task)).value_or(program));
  }

  int run() {
    const std::string size = environment(instructions_.size_variable);
    say("announced " + size);
    say("stage inspecting");
    const Strings& command = instructions_.commands.at(static_cast<std::size_t>(program_));
    const Binary binary =
        inspect_command(command, {instructions_.in_working_directory, time_to_inspect, true});
    Surroundings found = look_around(binary);
    found.program = program_;
    found.library_is_programs = !binary.mpi_library.empty() && binary.presence == Presence::runnable;
    found.shows_no_mpi = !command.empty() && !found.library_is_programs && !starts_nothing(binary.path);
    found.library = found.library_is_programs ? binary.mpi_library : find_library(instructions_.libraries);
    if (found.library.empty() && found.shows_no_mpi) found.library = library_of_other_programs();
    say("surroundings " + encode(found).dump());
    const std::string problem = command.empty() ? "" : problem_with(binary);
    if (!problem.empty() || found.library.empty()) {
      say(problem.empty() ? "stage done" : "error " + printable(problem));
      return stay();
    }
    if (Root().exists(attempt_ + "/closing") || Root().exists(folder_.own("closing"))) return stay();
    Strings argv = loader_words(binary);
    append(argv, {folder_.path() + "/helper", report_, attempt_ + "/neighbours", attempt_ + "/release",
                  size.empty() ? "0" : size, found.library});
    if (instructions_.awaits_go) argv.push_back(attempt_ + "/go");
    setenv("CLUSTERCHECK_CALLS", (join(found.optional_calls, " ") + " ").c_str(), 1);
    return run_helper(argv, found.library);
  }

 private:
  void say(const std::string& line) const { append_to(report_, line + "\n"); }

  // A script among MPI programs most likely starts one too, and the others would wait for it in MPI_Init.
  std::string library_of_other_programs() const {
    for (const Strings& command : instructions_.commands) {
      const ChangedEnvironment restored_afterwards({});
      const Binary other = inspect_command(command, {instructions_.in_working_directory, time_to_inspect});
      if (!other.mpi_library.empty()) return other.mpi_library;
    }
    return "";
  }

  // If the session's keeper was killed too, nobody else would end this rank or remove the folder.
  bool wait_until(const std::function<bool()>& condition) const {
    while (lock_ && flock(lock_.get(), LOCK_SH | LOCK_NB) != 0) {
      if (condition()) return true;
      usleep(100'000);
    }
    folder_.remove();
    return false;
  }

  bool is_released() const { return Root().exists(attempt_ + "/release"); }

  // A rank that left would make the launcher kill the others, before they can show how far they get.
  int stay() const {
    return wait_until([&] { return is_released(); }) ? 0 : 1;
  }

  // The helper runs in a child, so that its crash can be told from a kill by the launcher, which hits both.
  int run_helper(const Strings& argv, const std::string& library) const {
    const std::string output_file = text("{}/said-{}", attempt_, getpid());
    const pid_t helper = fork();
    if (helper == 0) become_helper(argv, library, output_file);
    std::signal(SIGCHLD, [](int) {});  // the helper's end cuts the wait short
    int status = 0;
    if (helper > 0 && !wait_until([&] { return waitpid(helper, &status, WNOHANG) != 0; })) return 1;
    if (is_released()) return 0;
    say(helper < 0            ? "died it cannot start a process: " + errno_text()
        : WIFSIGNALED(status) ? text("crashed it crashed ({})", strsignal(WTERMSIG(status)))
                              : text("died it ended with status {}", WEXITSTATUS(status)));
    return stay();
  }

  // The helper keeps the launcher's descriptors, since it may need one of them to reach the daemon.
  [[noreturn]] static void become_helper(const Strings& argv, const std::string& library,
                                         const std::string& output_file) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    withhold_variables(Withheld::from_rank);
    silence_library_files(library);
    const int output = open(output_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output, stream);
    execute({.argv = argv, .role = Role::own_program});
    write_all(STDERR_FILENO, text("cannot run {}: {}\n", argv.front(), errno_text()));
    _exit(127);
  }

  Folder folder_;
  std::string attempt_, report_;
  Fd lock_;
  Instructions instructions_;
  int program_;
};

}  // namespace

int act_as_rank(const Strings& arguments) {
  try {
    return StandIn(arguments.at(0), static_cast<int>(to_integer(arguments.at(1)).value_or(0))).run();
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, text("{}: {}: {}\n", stand_in_file, no_stand_in_mark, error.what()));
    return 1;
  }
}

}  // namespace cc::checks::trial
