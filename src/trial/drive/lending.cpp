#include "trial/drive/lending.hpp"

#include "checks/trial/task_facts.hpp"

namespace cc::trial {
namespace {

const TaskShell* task_shell_of(const Overview& overview) {
  return scheduler_of(overview.cluster.job).task_shell;
}

// A probe that came by ssh has neither a task nor the job's variables.
bool lends_tasks(const Overview& overview) {
  const auto came_by_ssh = [&](HostId host) { return overview.cluster.evidence.login(host).via == Via::ssh; };
  return task_shell_of(overview) != nullptr && overview.hosts.size() > 1 &&
         !any_in(overview.hosts, came_by_ssh);
}

std::optional<HostId> host_named(const Overview& overview, const std::string& name) {
  for (const HostId host : overview.hosts)
    if (overview.cluster.name(host) == name) return host;
  for (const HostId host : overview.hosts)
    if (!is_address(name) && lower(first_label(overview.cluster.name(host))) == lower(first_label(name)))
      return host;
  return std::nullopt;
}

Task ask_for_calls(const Overview& overview, const Attempt& attempt, int wait_ms) {
  const int remote_hosts = static_cast<int>(overview.hosts.size()) - 1;
  return task(take_calls, {head_id}, {attempt, remote_hosts, wait_ms}, attempt.name);
}

}  // namespace

void divert_tasks(const Overview& overview, LaunchArguments& launch) {
  if (task_shell_of(overview) == nullptr) return;
  const TaskShell::Diversion diversion = task_shell_of(overview)->diversion();
  launch.diversion = {diversion.program, diversion.root_variable, lends_tasks(overview)};
  for (const auto& [name, value] : diversion.variables) launch.variables[name] = value;
}

Tasks plan_lending(const Overview& overview, const Attempt& attempt) {
  constexpr int first_wait_ms = 1000;
  if (!lends_tasks(overview)) return {};
  const Cluster& cluster = overview.cluster;
  const auto was_asked = [&](auto operation, HostId host, const std::string& label) {
    return cluster.evidence.result(result_key(operation.name, label), host) != nullptr;
  };
  if (!was_asked(take_calls, head_id, attempt.name)) return {ask_for_calls(overview, attempt, first_wait_ms)};
  const TaskCalls* taken = cluster.facts(take_calls, head_id, attempt.name);
  if (taken == nullptr) return {};
  const TaskShell::Diversion diversion = task_shell_of(overview)->diversion();
  Tasks tasks;
  for (const TaskCall& call : taken->calls) {
    const std::string label = attempt.name + "-" + call.id;
    if (was_asked(end_call, head_id, label)) continue;
    const auto end = [&](int status, const Strings& lines) {
      tasks.push_back(task(end_call, {head_id}, {attempt, call.id, status, lines}, label));
    };
    const auto [name, line] = task_shell_of(overview)->read_call(call.arguments);
    const std::optional<HostId> host = host_named(overview, name);
    if (host && !was_asked(start_daemon, *host, label))
      tasks.push_back(task(start_daemon, {*host},
                           {attempt, call, line, {diversion.program, diversion.root_variable}}, label));
    else if (!host || cluster.facts(start_daemon, *host, label) == nullptr)
      end(1, {text("{}: {}", stand_in_file, no_stand_in_mark)});
    else if (const auto seen = overview.progress.find(*host);
             seen != overview.progress.end() && seen->second->daemon_status)
      end(*seen->second->daemon_status,
          {seen->second->daemon_lines.begin(), seen->second->daemon_lines.end()});
  }
  return tasks;
}

Tasks plan_look_for_calls(const Overview& overview, const Attempt& attempt) {
  return lends_tasks(overview) ? Tasks{ask_for_calls(overview, attempt, 0)} : Tasks{};
}

}  // namespace cc::trial
