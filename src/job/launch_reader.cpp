// From the words after -- to the launcher and its line.
#include "job/job_builder.hpp"
#include "job/program_guesser.hpp"
#include "launchers/detect.hpp"
#include "launchers/line/enclosure.hpp"
#include "launchers/line/screening.hpp"

namespace cc {
namespace {

LaunchContext context_on_head(const Options& options, Draft& draft) {
  return {
      [](const std::string& word) { return Root().which(word, search_path() + ":.").has_value(); },
      [&draft](const std::string& path) { return draft.read(draft.inputs.emplace_back(path), 1U << 20U); },
      [](const std::string& word) { return Root().read(word, 0) && !Root().is_executable(word); },
      environment,
      ProgramGuesser(),
      options.programs};
}

BadUsage refusal_of(const std::string& command) {
  const char* problem = Root().which(command, search_path()) || Root().exists(command)
                            ? "is not a launcher, and was not run"
                            : "is not a launcher, nor on the PATH";
  return BadUsage(
      "{} {}; put mpirun, mpiexec or srun right after --. In a job script, put the check in front of its "
      "launch line: clustercheck --exec -- mpirun -np 4 ./app",
      command, problem);
}

// A site's own launcher, as in myrun -np 4 ./app, is known by the options and the program that follow it.
LaunchLine read_line_of_unknown_launcher(const std::string& command, const Options& options, Draft& draft) {
  if (is_shell(command) || one_of(base_name(command), {"sbatch", "salloc", "qsub", "bsub", "sudo", "ssh"}))
    throw refusal_of(command);
  LaunchLine line;
  try {
    line = parse_launch_line(options.launch, draft.job.launcher, context_on_head(options, draft));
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

void record_unknown_launcher(const std::string& command, const LaunchContext& context, Launch& launch) {
  launch.launcher_is_unknown = true;
  launch.foreign_options.clear();
  launch.unseen.insert(launch.unseen.begin(), text("{} is not a launcher that clustercheck knows, so any "
                                                   "hosts or options that it adds were not checked.",
                                                   command));
  launch.advice =
      advice_to_name_program({launch.argv.begin() + launch.launcher_at + 1, launch.argv.end()}, context);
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

// The site's script may have options of its own, so the line is read only as far as it makes sense.
LaunchLine read_line_by_consent(const Options& options, const LaunchContext& context,
                                const Launcher& launcher) {
  const std::string& command = options.launch[context.launcher_at];
  if (one_of(base_name(command), {"sbatch", "salloc", "qsub", "bsub", "sudo", "ssh"}))
    throw refusal_of(command);
  LaunchLine line;
  try {
    line = parse_launch_line(options.launch, launcher, context);
  } catch (const Error&) {
    line.launch.argv = options.launch;
    line.launch.launcher_at = static_cast<int>(context.launcher_at);
  }
  as_bad_usage([&] { try_verbatim(context, line.launch); });
  line.launch.launcher_is_unknown = true;
  line.launch.foreign_options.clear();
  line.launch.unknown_options.clear();
  line.launch.left_to_trial = {command};
  return line;
}

void require_named_programs(const Options& options, const Launch& launch) {
  for (const auto& word : options.programs)
    if (!any_in(launch.programs, [&](const Program& program) { return has(program.command, word); }))
      throw BadUsage(
          "--program {}: no command of the launch line has that word; write it just as the line does",
          shorten(word, 100));
  const bool names_hosts = !options.hostfile.empty() || !options.host_lists.empty();
  if (names_hosts && !launch.is_verbatim)
    throw BadUsage("the launch command names the hosts, so a hostfile or -w cannot be added");
}

// The unknown wrappers may change all that the launcher gets, so the rules are unsure of the line.
void keep_words_before_launcher(std::size_t first, Launch& launch) {
  if (first == static_cast<std::size_t>(launch.launcher_at)) return;
  launch.shaping_wrappers.insert(launch.shaping_wrappers.end(),
                                 launch.argv.begin() + static_cast<long>(first),
                                 launch.argv.begin() + launch.launcher_at);
  launch.unread_options.push_back(launch.argv[first]);
  launch.starts_by_consent = true;
}

Detection detect(const std::string& command, const Options& options, const Draft& draft) {
  const Millis limit(draft.options.timeout_ms);
  if (draft.job.mode == Mode::image) return {};
  if (!options.launcher_in_image.empty())
    return {identify_by_files(options.launcher_in_image, options.mpi, limit)};
  return detect_launcher(command, options.mpi == "auto" ? "" : options.mpi, draft.job.scheduler, limit);
}

}  // namespace

LaunchLine read_launch(const Options& options, Draft& draft) {
  Job& job = draft.job;
  const bool has_consent = !options.programs.empty();
  const Invocation invocation = look_through_launcher(options.launch);
  const std::size_t behind_known_wrappers = options.launch.size() - invocation.command.size();
  LaunchContext context = context_on_head(options, draft);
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
    throw Error("{} is not on the PATH; load its module, or write its full path", command);
  if (has_consent && !has_launchers_name && !Root().which(command, search_path())) throw refusal_of(command);

  const bool is_unrecognised =
      job.launcher.kind == "none" && job.launcher.failure.empty() && options.mpi == "auto";
  const bool is_unknown = !command.empty() && (!has_launchers_name || is_unrecognised);
  LaunchLine line;
  if (is_unknown && has_consent)
    line = read_line_by_consent(options, context, job.launcher);
  else if (has_launchers_name)
    line = parse_launch_line(options.launch, job.launcher, context);
  else if (!command.empty())
    line = read_line_of_unknown_launcher(command, options, draft);
  Launch& launch = line.launch;
  if (has_consent) require_named_programs(options, launch);
  if (is_unknown && !has_consent) record_unknown_launcher(command, context, launch);
  if (!job.launcher.failure.empty())
    launch.forbid_trial("the launcher cannot run");
  else if (is_unknown && !has_consent)
    launch.doubt_trial(text("only a known launcher is run, and {} is none", command));
  else if (!is_unknown && !found.command_is_that_launcher)
    launch.doubt_trial(text("{} is not the launcher that --mpi names", command));
  screen_wrappers_of_launcher(invocation, has_consent, launch);
  keep_words_before_launcher(behind_known_wrappers, launch);
  screen_environment(launch);
  screen_option_files(job.launcher, context, launch);
  return line;
}

}  // namespace cc
