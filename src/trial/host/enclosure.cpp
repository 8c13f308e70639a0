// Running a container runtime, or the wrappers that --program allows, on a second stand-in.
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/process/harm.hpp"
#include "lib/process/process_table.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

// How the enclosure is told where the inner stand-in is. A path fails in a container that hides the trial's
// folder. A descriptor fails in a container without /proc, and behind a wrapper that closes descriptors.
enum class Route { path, descriptor };

class EnclosureRun {
 public:
  EnclosureRun(const Post& post, int program, const Entrance& entrance)
      : post_(post),
        entrance_(entrance),
        inner_(text("{}/{}{}.{}", post.attempt, inner_stand_in_prefix, post.id, program)) {
    post.folder.link_stand_in(inner_);
    if (entrance.by_consent) post.folder.write_script_for(inner_);
  }

  std::string objection() const { return objection_to_final_words(command_for(path())); }

  // Returns false if the enclosure could not find or execute the inner stand-in by this route.
  bool run(Route route) {
    unlink(post_.output_file().c_str());
    const pid_t process = start(route);
    if (process < 0) throw Error("cannot start a process: {}", errno_text());
    const auto has_ended = [&] {
      const auto entry = read_process(process);
      // While a process executes another program, its entry can be missing for a moment.
      return entry ? entry->has_ended : kill(process, 0) != 0 && errno == ESRCH;
    };
    if (!post_.wait_until(has_ended, 30ms)) end_session(process);
    if (post_.is_released() || post_.is_closing()) return true;
    const bool has_entered = Root().exists(post_.entry_file());
    if (!has_entered && complains_of_stand_in()) return false;
    post_.say(text("error {} ended {}", printable(entrance_.opening.front()),
                   has_entered ? "while the program was still running" : "without starting the program"));
    return true;
  }

 private:
  // The new process is a child of the launcher's daemon, as in the real job, since runtimes group a host's
  // ranks by their parent. This process stays in the rank's place, so that the launcher does not stop the
  // other ranks if the enclosure fails; the price is that its exit status is not known. The enclosure gets a
  // session of its own, by which all its processes are known, and which the launcher's SIGKILL does not hit
  // before the runtime has unmounted its image.
  pid_t start(Route route) const {
    const auto process = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
    if (process != 0) return process;
    setsid();
    append_to(post_.folder.own("sessions"), text("{} {}\n", getpid(), own_start_time()));
    const Command command = command_for(route == Route::path ? path() : path_through_descriptor());
    post_.capture_output();
    withhold_variables(Withheld::from_rank);
    keep_apptainer_out_of_home();
    execute(command);
    write_all(STDERR_FILENO, text("{}{}: {}\n", start_failure_mark, command.argv.front(), errno_text()));
    _exit(127);
  }

  // Behind an interpreter, the stand-in takes the place of the named script too.
  Command command_for(const std::string& stand_in) const {
    Command command{.argv = entrance_.opening,
                    .role = entrance_.by_consent ? Role::before_program : Role::container,
                    .named_programs = entrance_.named_programs};
    command.argv.push_back(stand_in);
    if (!entrance_.by_consent) return command;
    for (auto word = entrance_.command.begin() + 1; word != entrance_.command.end(); ++word)
      command.argv.push_back(has(entrance_.named_programs, *word) ? stand_in : *word);
    return command;
  }

  // At its first use, Apptainer makes folders for its settings and its cache in the home.
  void keep_apptainer_out_of_home() const {
    if (entrance_.by_consent || Root().exists(expand_home("~/.apptainer")) ||
        Root().exists(expand_home("~/.singularity")))
      return;
    for (const char* name : {"APPTAINER_CONFIGDIR", "APPTAINER_CACHEDIR"})
      setenv(name, post_.folder.own("apptainer").c_str(), 0);
  }

  std::string path() const { return entrance_.by_consent ? script_for(inner_) : inner_; }

  std::string path_through_descriptor() const {
    const int descriptor = open(post_.folder.path().c_str(), O_RDONLY | O_DIRECTORY);
    return text("/proc/self/fd/{}{}", descriptor, inner_.substr(post_.folder.path().size()));
  }

  bool complains_of_stand_in() const {
    return any_in(split(Root().read(post_.output_file()).value_or(""), "\n"), [](const std::string& line) {
      return contains(line, inner_stand_in_prefix) &&
             (is_loaders_complaint(line) ||
              contains_any(lower(line), {"no such file", "not found", "not exist", "not a directory",
                                         "denied", "cannot execute", "executable format", "not executable",
                                         "cannot open", "syntax"}));
    });
  }

  const Post& post_;
  const Entrance& entrance_;
  std::string inner_;
};

}  // namespace

std::string run_enclosure(const Post& post, int program, const Entrance& entrance) {
  EnclosureRun enclosure(post, program, entrance);
  if (std::string objection = enclosure.objection(); !objection.empty()) return objection;
  post.say(text("entering {}", program));
  const bool is_container = any_in(
      entrance.opening, [](const std::string& word) { return read_container_call({word}).has_value(); });
  if (enclosure.run(is_container ? Route::descriptor : Route::path) ||
      enclosure.run(is_container ? Route::path : Route::descriptor))
    return "";
  post.say("entering");
  unlink(post.output_file().c_str());
  return text("the trial's stand-in cannot be run behind {}", entrance.opening.front());
}

}  // namespace cc::trial
