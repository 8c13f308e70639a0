#include "collect/transport/silent_nodes.hpp"

namespace cc {

SilentNodes::SilentNodes(Transport::Context& context, const std::map<std::string, HostId>& hosts) {
  const Steps& steps = *scheduler_of(context.job).steps;
  // Each folder is named before it is looked at, so the last line names the one that hangs.
  Strings task{
      "/bin/sh", "-c",
      text(R"(for f; do echo "${0} $f"; [ -e "$f/libc.so.6" ]; done; echo "${0}")", steps.variables.node),
      "sh"};
  append(task, split(environment("LD_LIBRARY_PATH"), ":"));
  Strings nodes;
  for (const auto& [name, host] : hosts) nodes.push_back(name);
  Command command = steps.start(nodes, context.job.host(hosts.begin()->second).part, task);
  command.variables["LD_LIBRARY_PATH"] = "";
  const auto read_line = [hosts, &logins = context.logins](std::string_view labelled) {
    const std::string line = after(labelled, ": ");
    const auto host = hosts.find(before(line, " "));
    if (host == hosts.end()) return;
    Login& login = logins[static_cast<std::size_t>(host->second)];
    login.problem = LoginProblem::library_path;
    login.reason =
        contains(line, " ")
            ? text("{} of LD_LIBRARY_PATH does not respond there, and a task starts without that variable",
                   shorten(after(line, " "), 200))
            : "a task starts there without LD_LIBRARY_PATH";
  };
  step_ = std::make_unique<Channel>(
      context.loop, command,
      [read_line, lines = LineSplitter()](std::string_view data) mutable { lines.feed(data, read_line); },
      [](std::string_view) {});
  step_->close_input();
}

std::unique_ptr<Channel> SilentNodes::retire() {
  step_->signal(SIGTERM);
  return std::move(step_);
}

}  // namespace cc
