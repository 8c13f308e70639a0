// From the words after -- to the launcher and its line.
#include "job/job_builder.hpp"
#include "launchers/detect.hpp"

namespace cc {
namespace {

const Scheduler* scheduler_with_launcher(const std::string& command) {
  for (const Scheduler& scheduler : all_schedulers())
    if (has(scheduler.own_launchers, base_name(command))) return &scheduler;
  return nullptr;
}

bool starts_elsewhere(const std::string& command) {
  const std::string name = base_name(command);
  return one_of(name, {"sudo", "ssh"}) ||
         any_in(all_schedulers(), [&](const Scheduler& one) { return has(one.submit_commands, name); });
}

BadUsage refusal_of(const std::string& command) {
  if (const Scheduler* owner = scheduler_with_launcher(command))
    return BadUsage(
        "{} is a launcher of {}, which clustercheck does not support, and was not run. To check the job's "
        "hosts over ssh, type: clustercheck{}",
        command, owner->title,
        owner->hosts_command.empty() ? "" : text(" -w \"$({})\"", owner->hosts_command));
  if (Root().which(command, search_path()) && !starts_elsewhere(command))
    return BadUsage(
        "{} is not a launcher, and was not run; put mpirun, mpiexec or srun right after --, or add "
        "--rehearse to "
        "find the launches that it would make",
        command);
  const char* problem = Root().which(command, search_path()) || Root().exists(command)
                            ? "is not a launcher, and was not run"
                            : "is not a launcher, nor on the PATH";
  return BadUsage(
      "{} {}; put mpirun, mpiexec or srun right after --. In a job script, put the check in front of its "
      "launch line: clustercheck --exec -- mpirun -np 4 ./app",
      command, problem);
}

// A site's own launcher, as in myrun -np 4 ./app, is known by the options and the program that follow it.
LaunchLine read_line_of_unknown_launcher(const Strings& words, const Launcher& launcher,
                                         const LaunchContext& context) {
  const std::string& command = words[context.launcher_at];
  if (is_shell(command) || starts_elsewhere(command) || scheduler_with_launcher(command) != nullptr)
    throw refusal_of(command);
  LaunchLine line;
  try {
    line = parse_launch_line(words, launcher, context);
  } catch (const Error&) {
    throw refusal_of(command);
  }
  const Launch& launch = line.launch;
  const bool has_options =
      any_in(launch.spans, [&](const OptionSpan& span) { return launch.argv[span.first].starts_with("-"); });
  const bool has_program =
      any_in(launch.programs, [](const Program& program) { return !program.command.empty(); });
  if (!has_options || !has_program) throw refusal_of(command);
  return line;
}

LaunchLine read_line(const Strings& words, const Launcher& launcher, const LaunchContext& context) {
  if (words.empty()) return {};
  const std::string& command = words[context.launcher_at];
  if (context.standing == LauncherStanding::site_script) {
    if (starts_elsewhere(command)) throw refusal_of(command);
    return as_bad_usage([&] { return parse_launch_line(words, launcher, context); });
  }
  if (launcher_name_of(command).empty()) return read_line_of_unknown_launcher(words, launcher, context);
  return parse_launch_line(words, launcher, context);
}

// With --program, a launcher may also stand behind wrappers that are not known, as in ./env.sh mpirun ./app.
std::size_t position_of_launcher(const Options& options, std::size_t behind_known_wrappers) {
  const Strings& words = options.launch;
  for (std::size_t at = behind_known_wrappers; at < words.size() && !options.programs.empty(); ++at) {
    if (has(options.programs, words[at])) break;
    if (!launcher_name_of(words[at]).empty()) return at;
  }
  return behind_known_wrappers;
}

void require_named_programs(const Options& options, const LaunchLine& line) {
  const Launch& launch = line.launch;
  for (const auto& word : options.programs)
    if (!any_in(launch.programs, [&](const Program& program) { return has(program.command, word); }))
      throw BadUsage(
          "--program {}: no command of the launch line has that word; write it just as the line does",
          shorten(word, 100));
  const bool names_hosts = !options.hostfile.empty() || !options.host_lists.empty();
  if (names_hosts && line.standing != LauncherStanding::site_script)
    throw BadUsage("the launch command names the hosts, so a hostfile or -w cannot be added");
}

Detection detect(const std::string& command, const Options& options, const Draft& draft) {
  const Millis limit(draft.options.timeout_ms);
  if (draft.job.mode == Mode::image) return {};
  if (!options.launcher_in_image.empty())
    return {identify_by_files(options.launcher_in_image, options.mpi, limit)};
  return detect_launcher(command, options.mpi == "auto" ? "" : options.mpi, scheduler_of(draft.job), limit);
}

}  // namespace

LaunchLine read_launch(const Options& options, Draft& draft) {
  Job& job = draft.job;
  const bool has_consent = !options.programs.empty();
  const Invocation invocation = look_through_launcher(options.launch);
  const std::size_t behind_known_wrappers = options.launch.size() - invocation.command.size();
  LaunchContext context = context_on_this_host(
      [&draft](const std::string& path) { return draft.read(draft.inputs.emplace_back(path), 1U << 20U); });
  context.named_programs = options.programs;
  context.launcher_at = position_of_launcher(options, behind_known_wrappers);
  const std::string command = options.launch.empty() ? "" : options.launch[context.launcher_at];
  const bool has_launchers_name = !launcher_name_of(command).empty();
  const Detection found = detect(has_launchers_name ? command : "", options, draft);
  job.launcher = found.launcher;
  job.head_settings = read_settings(setting_sources(job.launcher));
  if (command.empty() && (!options.trial || options.image)) return {};
  // A wrapper before the launcher may put it on the PATH.
  const bool is_missing = context.launcher_at == behind_known_wrappers && job.launcher.kind == "none" &&
                          !Root().which(command, search_path());
  if (has_launchers_name && is_missing && options.mpi == "auto")
    throw LaunchWouldFail("{} is not on the PATH of {}; load its module, or write its full path", command,
                          job.head_hostname);
  if (has_consent && !has_launchers_name && !Root().which(command, search_path())) throw refusal_of(command);

  const bool is_unrecognised =
      job.launcher.kind == "none" && job.launcher.failure.empty() && options.mpi == "auto";
  if (!has_launchers_name || is_unrecognised)
    context.standing = has_consent ? LauncherStanding::site_script : LauncherStanding::unknown;
  draft.circumstances.starts_other_launcher = !found.command_is_that_launcher;
  LaunchLine line = read_line(options.launch, job.launcher, context);
  if (has_consent) require_named_programs(options, line);
  line.option_files = read_option_files(job.launcher);
  for (const OptionFile& file : line.option_files)
    add_once(line.launch.unread_options, "the options in " + file.path);
  return line;
}

}  // namespace cc
