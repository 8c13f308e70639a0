// Starting the helper so that it loads the MPI library just as the program would.
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "trial/host.hpp"

namespace cc::checks::trial {
namespace {

// The helper names two libraries that glibc 2.34 has merged into libc, and that a small image may lack. Links
// to libc take their place. Returns the folder of the links, or "" if none is needed.
std::string supply_merged_libraries(const Binary& binary, const std::string& folder) {
  const std::string& libc = value_of(binary.library_paths, "libc.so.6");
  bool is_needed = false;
  for (const char* name : {"/libdl.so.2", "/libpthread.so.0"}) {
    if (libc.empty() || Root().exists(dir_name(libc) + name)) continue;
    mkdir(folder.c_str(), 0700);
    is_needed |= symlink(libc.c_str(), (folder + name).c_str()) == 0;
  }
  return is_needed ? folder : "";
}

// The program's loader and search path, so that the MPI library finds what it would find in the real job.
Strings loader_words(const Binary& binary, const std::string& last_folder) {
  const std::string program = Root().resolve(binary.executable).value_or("");
  const Elf elf = read_elf(Root().map(program, whole_file).bytes());
  if ((binary.mpi_library.empty() && last_folder.empty()) || elf.loader.empty()) return {};
  const std::string own = environment("LD_LIBRARY_PATH");
  const std::string path = elf.runpath.empty() ? elf.rpath + ":" + own : own + ":" + elf.runpath;
  return {elf.loader, "--library-path",
          join(split(expand_origin(path, program) + ":" + last_folder, ":"), ":")};
}

// The size comes from the report, since a runtime may keep the launcher's variables from the inner
// stand-in.
Strings helper_words(const Post& post, const Binary& binary, const std::string& library, bool awaits_go) {
  const std::string size = post.reported("announced");
  Strings argv =
      loader_words(binary, supply_merged_libraries(binary, post.attempt + "/libraries-" + post.id));
  append(argv, {post.folder.path() + "/helper", post.report_file(), post.attempt + "/neighbours",
                post.attempt + "/release", size.empty() ? "0" : size, library});
  if (awaits_go) argv.push_back(post.attempt + "/go");
  return argv;
}

// The helper keeps the launcher's descriptors, since it may need one of them to reach the daemon.
[[noreturn]] void become_helper(const Post& post, const Strings& argv, const std::string& library) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  withhold_variables(Withheld::from_rank);
  silence_library_files(library);
  post.capture_output();
  execute({.argv = argv, .role = Role::own_program});
  write_all(STDERR_FILENO, text("cannot run {}: {}\n", argv.front(), errno_text()));
  _exit(127);
}

}  // namespace

// The helper runs in a child, so that its crash can be told from a kill by the launcher, which hits both.
void run_helper(const Post& post, const Binary& binary, const Surroundings& found, bool awaits_go) {
  const Strings argv = helper_words(post, binary, found.library, awaits_go);
  setenv("CLUSTERCHECK_CALLS", (join(found.optional_calls, " ") + " ").c_str(), 1);
  if (base_name(post.attempt).starts_with(experiment_prefix))
    setenv("CLUSTERCHECK_MAPS", (post.attempt + "/" + maps_file).c_str(), 1);
  const pid_t helper = fork();
  if (helper == 0) become_helper(post, argv, found.library);
  std::signal(SIGCHLD, [](int) {});  // the helper's end cuts the wait short
  int status = 0;
  if (helper > 0 && !post.wait_until([&] { return waitpid(helper, &status, WNOHANG) != 0; })) return;
  if (post.is_released()) return;
  post.say(helper < 0            ? "died it cannot start a process: " + errno_text()
           : WIFSIGNALED(status) ? text("crashed it crashed ({})", strsignal(WTERMSIG(status)))
                                 : text("died it ended with status {}", WEXITSTATUS(status)));
}

}  // namespace cc::checks::trial
