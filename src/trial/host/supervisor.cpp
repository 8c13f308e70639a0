// Running the launcher, or a daemon for which the probe lends its task, and keeping what it prints.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

constexpr std::size_t most_output = 1U << 20U;

// `files` begins the paths of the output and the status.
void relay(Process& launcher, const std::string& files) {
  std::size_t kept = 0;
  for (;;) {
    // The status is asked for first, so that all that the launcher printed before its end is still read.
    const auto status = launcher.status();
    std::array<pollfd, 2> streams{{{launcher.out.get(), POLLIN, 0}, {launcher.err.get(), POLLIN, 0}}};
    const int ready = poll(streams.data(), streams.size(), status ? 0 : launcher.out ? 20 : 2);
    std::string printed;
    if (streams[0].revents != 0 && !read_some(launcher.out.get(), printed)) launcher.out.close();
    if (streams[1].revents != 0 && !read_some(launcher.err.get(), printed)) launcher.err.close();
    if (!printed.empty() && kept < most_output) append_to(files + "output", printed);
    kept += printed.size();
    if (status && (ready == 0 || kept >= most_output))
      return append_to(files + "status", std::to_string(*status));
  }
}

pid_t supervise(const Command& command, const Folder& folder, const std::string& files,
                OperationContext& context) {
  unlink(folder.own("swept").c_str());
  // Whatever the child orphans stays a descendant of this process, and so is known to be the trial's.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  append_to(folder.own("supervisors"), text("{}\n", getpid()));
  const auto child = std::make_shared<Process>(command);
  child->in.close();
  note_process_ids(folder, {{child->id(), 0, 0, ""}});
  context.tidies_up = true;
  context.afterwards = [child, files, lock = folder.own("lock")] {
    relay(*child, files);
    // The supervisor lives as long as the folder that records its id, so that no stranger can get that id.
    // Those of earlier launches look less often, since experiments leave many.
    for (int looks = 0; Root().exists(lock); ++looks)
      if (waitpid(-1, nullptr, WNOHANG) <= 0) usleep(looks < 200 ? 5000 : 50'000);
  };
  return child->id();
}

}  // namespace

Start supervise_launcher(const LaunchArguments& arguments, OperationContext& context) {
  const Folder folder = Folder::of(arguments.attempt.mark);
  const std::string attempt = folder.of_attempt(arguments.attempt.name);
  Command command{arguments.argv, arguments.variables, true, SIGTERM};
  command.role = Role::launcher;
  if (arguments.by_consent) command.role = Role::before_program;
  command.named_programs = arguments.named_programs;
  if (!arguments.hostfile.empty()) append_to(attempt + "/hosts", arguments.hostfile);
  std::replace(command.argv.begin(), command.argv.end(), std::string(hostfile_word), attempt + "/hosts");
  if (chdir(arguments.directory.c_str()) != 0)
    throw Error("cannot enter {}: {}", arguments.directory, errno_text());
  if (std::string refusal = objection_to_final_words(command); !refusal.empty()) return {refusal};
  apply_patch(attempt, Patched::launcher);
  command.variables["PATH"] = install_ssh_shim(folder, arguments.login_guard);
  divert_task_shell(folder, attempt, arguments.diversion, command);
  append_to(attempt + "/launcher", std::to_string(supervise(command, folder, attempt + "/", context)));
  return {};
}

NoArguments supervise_daemon(const DaemonArguments& arguments, OperationContext& context) {
  const Folder folder = Folder::of(arguments.attempt.mark);
  const std::string attempt = folder.of_attempt(arguments.attempt.name);
  const std::string shell = environment("SHELL").empty() ? "/bin/sh" : environment("SHELL");
  Command command{{shell, "-c", arguments.line}, arguments.call.set, true, SIGTERM};
  command.role = Role::remote_shell;
  for (const auto& name : arguments.call.unset) command.variables[name] = "";
  divert_task_shell(folder, attempt, arguments.diversion, command);
  supervise(command, folder, attempt + "/daemon-", context);
  return {};
}

void await_launcher(const std::string& attempt_folder, bool stop, Millis limit) {
  const auto launcher = to_integer(Root().line(attempt_folder + "/launcher"));
  const auto is_running = [&] { return launcher && !Root().exists(attempt_folder + "/status"); };
  if (stop && is_running()) kill(static_cast<pid_t>(*launcher), SIGTERM);
  for (const auto deadline = Clock::now() + limit; is_running() && Clock::now() < deadline;) usleep(2000);
}

}  // namespace cc::trial
