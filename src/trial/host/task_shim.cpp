// What a trial's launcher runs in place of the scheduler's task shell. It leaves its call in a file, and ends
// as the daemon has that a probe started for it.
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/process/invocation.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

// Digests stand for the probe's variables, so that no secret is written to a file.
struct ShimSetup {
  Diversion diversion;
  Variables digests;
  Strings own_variables;  // a call does not pass these on
  std::string search_folder;
  CC_FIELDS(diversion, digests, own_variables, search_folder)
};

TaskCall call_with(const ShimSetup& setup, const Strings& arguments) {
  TaskCall call{std::to_string(getpid()), arguments, {}, {}};
  Variables own = whole_environment();
  own["PATH"] = replace_all(own["PATH"], setup.search_folder + ":", "");
  for (const auto& [name, value] : own)
    if (value_of(setup.digests, name) != short_digest(value) && !has(setup.own_variables, name))
      call.set[name] = value;
  for (const auto& [name, digest] : setup.digests)
    if (!own.contains(name)) call.unset.push_back(name);
  return call;
}

}  // namespace

void divert_task_shell(const Folder& folder, const std::string& attempt_folder, const Diversion& diversion,
                       Command& command) {
  if (diversion.program.empty()) return;
  const std::string root = attempt_folder + "/root";
  const std::string shim = root + "/" + diversion.program;
  for (auto end = root.size(); end != std::string::npos; end = shim.find('/', end + 1))
    mkdir(shim.substr(0, end).c_str(), 0700);
  const Strings words{folder.path() + "/" + stand_in_file, task_shell_option, attempt_folder};
  replace_file(shim, text("#!/bin/sh\nexec {} \"$@\"\n", shell_join(words)));
  if (chmod(shim.c_str(), 0700) != 0) throw Error("cannot make {}: {}", shim, errno_text());
  ShimSetup setup{diversion, {}, {diversion.root_variable, "PWD", "OLDPWD"}, dir_name(shim)};
  for (const auto& [name, value] : whole_environment()) setup.digests[name] = short_digest(value);
  replace_file(root + "/setup", encode(setup).dump());
  const std::string path = value_of(command.variables, "PATH");
  command.variables["PATH"] = setup.search_folder + ":" + (path.empty() ? search_path() : path);
  command.variables[diversion.root_variable] = root;
}

// stand-in --as-task-shell ATTEMPT-FOLDER ARGUMENTS
int act_as_task_shell(const Strings& arguments) {
  const std::string& attempt = arguments.at(0);
  const auto setup = decode<ShimSetup>(Value::parse(Root().read(attempt + "/root/setup").value_or("{}")));
  if (!setup.diversion.is_answered) {
    write_all(STDERR_FILENO, text("{}: {}\n", stand_in_file, no_stand_in_mark));
    return 1;
  }
  const TaskCall call = call_with(setup, {arguments.begin() + 1, arguments.end()});
  replace_file(text("{}/call-{}.json", attempt, call.id), encode(call).dump());
  for (; Root().exists(attempt) && !Root().exists(attempt + "/release"); usleep(20'000)) {
    const auto answer = Root().read(text("{}/ending-{}", attempt, call.id));
    if (!answer) continue;
    const auto ending = decode<CallEnding>(Value::parse(*answer));
    write_all(STDERR_FILENO, join(ending.lines, "\n") + "\n");
    return ending.status;
  }
  return 0;
}

TaskCalls collect_calls(const CallsQuestion& question, OperationContext& /*context*/) {
  const std::string attempt = Folder::of(question.attempt.mark).of_attempt(question.attempt.name);
  const auto files = [&] { return Root().glob(attempt + "/call-*.json"); };
  const auto deadline = Clock::now() + Millis(question.wait_ms);
  while (std::ssize(files()) < question.expected && Clock::now() < deadline &&
         !Root().exists(attempt + "/status"))
    usleep(5000);
  TaskCalls found;
  for (const auto& file : files())
    found.calls.push_back(decode<TaskCall>(Value::parse(read_input(file, 1U << 24U))));
  return found;
}

NoArguments answer_call(const CallEnding& ending, OperationContext& /*context*/) {
  const std::string attempt = Folder::of(ending.attempt.mark).of_attempt(ending.attempt.name);
  replace_file(text("{}/ending-{}", attempt, ending.id), encode(ending).dump());
  return {};
}

}  // namespace cc::trial
