#include "cli/relay.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "cli/looks.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "job/live_launchers.hpp"
#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "lib/ssh/openssh.hpp"
#include "redact/hiding.hpp"

namespace cc {

extern const std::string_view embedded_relay_script;

namespace {

// The node reads no configuration of its own, since that could make it write reports too.
struct RelayRequest {
  Options options;
  std::int64_t timeout_ms = 0, deadline_ms = 0;
  Variables expected;     // the site's rules, by which the checks know what to gather
  Variables site_checks;  // by name, in base64
  Strings unrunnable_site_checks;
  CC_FIELDS(options, timeout_ms, deadline_ms, expected, site_checks, unrunnable_site_checks)
};

RelayRequest request_for(const Options& options, const Criteria& criteria) {
  RelayRequest request{.options = options,
                       .timeout_ms = options.login_limit().count(),
                       .deadline_ms = static_cast<std::int64_t>(options.deadline * 1000),
                       .expected = criteria.config.expected,
                       .site_checks = {},
                       .unrunnable_site_checks = criteria.site_checks.not_executable};
  for (const ClassRule& rule : criteria.config.classes)
    request.expected.insert(rule.expected.begin(), rule.expected.end());
  for (const SiteCheck& check : criteria.site_checks.runnable)
    request.site_checks[check.name] = to_base64(check.content);
  return request;
}

// Our own complaint if there is one, or else the scheduler's.
std::string reason_in(const std::string& errors, const Scheduler& scheduler) {
  const Strings lines = split(errors, "\r\n");
  for (const auto& line : lines)
    if (line.starts_with("clustercheck: ")) return after(line, ": ");
  for (const auto& line : lines)
    if (scheduler.steps == nullptr || scheduler.steps->kind_of(line) != Steps::Line::notice) return line;
  return lines.empty() ? scheduler.remote_shell + " gave no reason" : lines.back();
}

// The node gives up on its own hosts in time, so this limit matters only if the node itself hangs.
Millis patience_with_node(const Options& options) {
  constexpr double logins = 30;
  const double seconds = options.deadline > 0 ? options.deadline + options.timeout : logins * options.timeout;
  return Millis(static_cast<std::int64_t>(seconds * 1000));
}

Output feed_node(Command command, const LiveJobs::Batch& job, const Options& options,
                 const std::string& input) {
  Loop loop;
  Output told;
  command.variables["COLUMNS"] = "";  // a complaint then comes as one line
  Channel step(
      loop, command, [&](std::string_view data) { told.out += data; },
      [&](std::string_view data) { told.err += data; });
  const auto began = Clock::now();
  for (bool has_sent = false; !(told.status = step.finished());) {
    // qrsh may hang if it has input before its task has started.
    if (!told.out.empty() && !std::exchange(has_sent, true)) {
      step.send(input);
      step.close_input_when_sent();
    }
    // The task stays for as long as one of its own does.
    const bool has_answered = contains(told.out, "\n{") && told.out.ends_with("}\n");
    if (has_answered && command.stop_signal == no_signal && step.quiet_for() > 2s) {
      told.status = 0;
      break;
    }
    if (Clock::now() > began + (told.out.empty() ? options.login_limit() : patience_with_node(options))) {
      step.signal(SIGTERM);
      throw Error("the first node of job {}, {}, does not answer {}; look at that node, or raise --timeout",
                  job.id, job.first_node, base_name(command.argv.front()));
    }
    loop.turn(20ms);
  }
  return told;
}

Command login_to(const std::string& node, const Strings& task) {
  Command command{{"ssh", "-oBatchMode=yes", "-T"}};
  append(command.argv, launch_ssh_options());
  append(command.argv, {"--", node, shell_join(task)});
  return command;
}

// Returns the last line that the task has printed.
std::string run_on_node(const Scheduler& scheduler, const LiveJobs::Batch& job, const Options& options,
                        const std::string& request) {
  const std::string program = with_absolute_run_path(read_input("/proc/self/exe", 1U << 30U));
  const Strings task{
      "/bin/sh",   "-c", std::string(embedded_relay_script), "sh", std::to_string(program.size()),
      relay_option};
  Command entry = scheduler.live_jobs->enter(job, task);
  // The helpers for that node's ranks run inside this task.
  if (options.stacks && scheduler.steps != nullptr) std::erase(entry.argv, scheduler.steps->one_cpu_option);
  Output told = feed_node(entry, job, options, program + request);
  if (scheduler.task_shell != nullptr && told.out.empty()) {
    const std::string refusal = reason_in(told.err, scheduler);
    told = feed_node(login_to(job.first_node, task), job, options, program + request);
    if (told.out.empty())
      throw Error(
          "job {} has no slot to spare on its first node, {}, and ssh fails there too; to look at such a "
          "job, ask "
          "for two slots or more on each node ({}; {})",
          job.id, job.first_node, shorten(refusal, 200), shorten(reason_in(told.err, scheduler), 200));
  }
  if (!told.ok()) throw Error("on {}: {}", job.first_node, shorten(reason_in(told.err, scheduler), 4000));
  return told.out.substr(told.out.rfind('\n', told.out.size() - 2) + 1);
}

}  // namespace

std::pair<const Scheduler&, LiveJobs::Batch> find_job(const std::string& id, Millis limit) {
  Strings problems;
  for (const Scheduler& scheduler : all_schedulers()) {
    if (scheduler.live_jobs == nullptr || !Root().which(scheduler.live_jobs->client, search_path())) continue;
    try {
      return {scheduler, scheduler.live_jobs->running_job(id, limit)};
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  if (!problems.empty()) throw Error("{}", join(problems, "; "));
  throw Error(
      "--job asks {}, whose commands are not on the PATH. Under another scheduler, log in to the job's first "
      "node, and "
      "there run: clustercheck --hung",
      titles_with_live_jobs());
}

Snapshot gather_for_batch_job(const Criteria& criteria, Clock::time_point began) {
  const Millis limit = criteria.options.login_limit();
  const auto [scheduler, job] = find_job(criteria.options.job, limit);
  Options options = criteria.options;
  options.job = job.id;
  // In an interactive job, the launcher is on the login node.
  if (!find_launchers(job.id, limit).empty())
    return gather_beside_launcher({options, criteria.config, criteria.baseline, criteria.site_checks}, began);
  protect_inputs(options, {.job = {}, .options = {}, .head = {}, .inputs = job.output_files});
  const std::string printed =
      run_on_node(scheduler, job, options, encode(request_for(options, criteria)).dump());
  Snapshot snapshot = read_snapshot(printed, "the answer of " + job.first_node);
  note_site_rules(criteria, snapshot);
  snapshot.duration_ms = std::chrono::duration_cast<Millis>(Clock::now() - began).count();
  return snapshot;
}

int gather_for_login_node() {
  const auto request = decode<RelayRequest>(Value::parse(read_input("-", 1U << 30U)));
  Options options = request.options;
  options.timeout = static_cast<double>(request.timeout_ms) / 1000;
  options.deadline = static_cast<double>(request.deadline_ms) / 1000;
  options.save = "-";
  Config config;
  config.expected = request.expected;
  Criteria criteria{options, config};
  for (const auto& [name, content] : request.site_checks)
    criteria.site_checks.runnable.push_back({name, from_base64(content)});
  criteria.site_checks.not_executable = request.unrunnable_site_checks;
  const Snapshot snapshot = gather_beside_launcher(criteria, Clock::now());
  const bool is_sent = write_all(STDOUT_FILENO, write_without_secrets(snapshot));
  // A site may kill what an ended task leaves behind, and a task shell that is killed ends the job.
  while (snapshot.options.transport == TransportKind::tasks && wait(nullptr) > 0) continue;
  return is_sent ? 0 : exit_usage;
}

}  // namespace cc
