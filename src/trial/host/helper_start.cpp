// Starting the helper so that it loads the MPI library just as the program would.
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/elf.hpp"
#include "lib/process/harm.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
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

// The libraries that `path` needs, each after those that it needs itself, where the loader's listing has
// them.
void add_needs_of(const std::string& path, const Binary& binary, std::set<std::string>& seen,
                  Strings& needs) {
  for (const auto& name : read_elf(Root().map(path, whole_file).bytes()).needed) {
    const std::string& listed = value_of(binary.library_paths, name);
    if (listed.empty() || !seen.insert(name).second) continue;
    add_needs_of(listed, binary, seen, needs);
    needs.push_back(listed);
  }
}

// How the helper comes to load the very files that the program would.
struct Loading {
  std::string loader;  // empty if the helper's own will do
  Strings folders;     // for the library path
  Strings beside;      // libraries that the MPI expects the program to bring
  Strings first;       // libraries to load before the MPI
};

Loading loading_for(const Binary& binary, const std::string& helper) {
  Loading loading;
  if (const std::string own = environment("LD_LIBRARY_PATH"); !own.empty()) loading.folders = {own};
  const std::string program = Root().resolve(binary.executable).value_or("");
  const Elf elf = read_elf(Root().map(program, whole_file).bytes());
  if (binary.mpi_library.empty() || elf.loader.empty()) return loading;
  if (Root().resolve(elf.loader) != Root().resolve(read_elf(Root().map(helper).bytes()).loader)) {
    loading.loader = elf.loader;
    loading.folders.push_back(dir_name(value_of(binary.library_paths, "libc.so.6")));
  }
  // An RPATH also serves the MPI's plug-ins. A RUNPATH serves only the libraries that the program names.
  const Strings inherited = elf.runpath.empty() ? split(expand_origin(elf.rpath, program), ":") : Strings{};
  loading.folders.insert(loading.folders.begin(), inherited.begin(), inherited.end());
  std::set<std::string> seen{"libc.so.6", base_name(elf.loader)};
  if (!elf.rpath.empty() || !elf.runpath.empty())
    add_needs_of(binary.mpi_library, binary, seen, loading.first);
  // Cray MPICH's GPU support is a library that the program brings. No other library of the program's is
  // loaded, since that would run the user's code.
  for (const auto& [name, path] : binary.library_paths)
    if (name.starts_with("libmpi_gtl_")) loading.beside.push_back(path);
  return loading;
}

// The size comes from the report, since a runtime may keep the launcher's variables from the inner
// stand-in.
Command helper_command(const Post& post, const Binary& binary, const std::string& library, bool awaits_go) {
  const std::string helper = post.folder.path() + "/helper";
  const std::string size = post.reported("announced");
  Loading loading = loading_for(binary, helper);
  if (auto links = supply_merged_libraries(binary, post.attempt + "/libraries-" + post.id); !links.empty())
    loading.folders.push_back(links);

  Command command{.argv = {}, .role = Role::own_program};
  command.variables["CLUSTERCHECK_FIRST"] = join(loading.first, ":");
  command.variables["CLUSTERCHECK_BESIDE"] = join(loading.beside, ":");
  if (loading.loader.empty())
    command.variables["LD_LIBRARY_PATH"] = join(loading.folders, ":");
  else
    command.argv = {loading.loader, "--library-path", join(loading.folders, ":")};
  append(command.argv, {helper, post.report_file(), post.attempt + "/neighbours", post.attempt + "/release",
                        size.empty() ? "0" : size, library});
  if (awaits_go) command.argv.push_back(post.attempt + "/go");
  return command;
}

// The helper keeps the launcher's descriptors, since it may need one of them to reach the daemon.
[[noreturn]] void become_helper(const Post& post, const Command& command, const std::string& library) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  withhold_variables(Withheld::from_rank);
  silence_library_files(library);
  post.capture_output();
  execute(command);
  write_all(STDERR_FILENO, text("cannot run {}: {}\n", command.argv.front(), errno_text()));
  _exit(127);
}

}  // namespace

// The helper runs in a child, so that its crash can be told from a kill by the launcher, which hits both.
void run_helper(const Post& post, const Binary& binary, const Surroundings& found, bool awaits_go) {
  const Command command = helper_command(post, binary, found.library, awaits_go);
  setenv("CLUSTERCHECK_CALLS", (join(found.optional_calls, " ") + " ").c_str(), 1);
  if (base_name(post.attempt).starts_with(experiment_prefix))
    setenv("CLUSTERCHECK_MAPS", (post.attempt + "/" + maps_file).c_str(), 1);
  const pid_t helper = fork();
  if (helper == 0) become_helper(post, command, found.library);
  std::signal(SIGCHLD, [](int) {});  // the helper's end cuts the wait short
  int status = 0;
  if (helper > 0 && !post.wait_until([&] { return waitpid(helper, &status, WNOHANG) != 0; })) return;
  if (post.is_released()) return;
  post.say(helper < 0            ? "died it cannot start a process: " + errno_text()
           : WIFSIGNALED(status) ? text("crashed it crashed ({})", strsignal(WTERMSIG(status)))
                                 : text("died it ended with status {}", WEXITSTATUS(status)));
}

}  // namespace cc::trial
