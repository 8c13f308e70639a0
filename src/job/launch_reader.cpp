// From the words after -- to the launcher and its line.
#include "job/job_builder.hpp"
#include "launchers/detect.hpp"
#include "launchers/line/screening.hpp"

namespace cc {
namespace {

LaunchContext context_on_head(Draft& draft) {
  return {
      [](const std::string& word) { return Root().which(word, search_path() + ":.").has_value(); },
      [&draft](const std::string& path) { return read_input(draft.inputs.emplace_back(path), 1U << 20U); },
      [](const std::string& word) { return Root().read(word, 0) && !Root().is_executable(word); },
      environment};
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
    line = parse_launch_line(options.launch, draft.job.launcher, context_on_head(draft));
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

void record_unknown_launcher(const std::string& command, Launch& launch) {
  launch.launcher_is_unknown = true;
  launch.foreign_options.clear();
  launch.unseen.insert(launch.unseen.begin(), text("{} is not a launcher that clustercheck knows, so any "
                                                   "hosts or options that it adds were not checked.",
                                                   command));
}

}  // namespace

LaunchLine read_launch(const Options& options, Draft& draft) {
  Job& job = draft.job;
  const Invocation invocation = look_through_launcher(options.launch);
  const std::string command = options.launch.empty() ? "" : invocation.command.front();
  const bool has_launchers_name = !launcher_name_of(command).empty();
  const Detection found =
      job.mode == Mode::image
          ? Detection{}
          : detect_launcher(has_launchers_name ? command : "", options.mpi == "auto" ? "" : options.mpi,
                            job.scheduler, Millis(draft.options.timeout_ms));
  job.launcher = found.launcher;
  job.head_settings = read_settings(setting_sources(job.launcher));
  if (command.empty() && !options.trial) return {};
  const bool is_missing =
      has_launchers_name && job.launcher.kind == "none" && !Root().which(command, search_path());
  if (is_missing && options.mpi == "auto")
    throw Error("{} is not on the PATH; load its module, or write its full path", command);

  LaunchLine line;
  if (has_launchers_name)
    line = parse_launch_line(options.launch, job.launcher, context_on_head(draft));
  else if (!command.empty())
    line = read_line_of_unknown_launcher(command, options, draft);
  Launch& launch = line.launch;
  const bool is_unrecognised =
      job.launcher.kind == "none" && job.launcher.failure.empty() && options.mpi == "auto";
  if (!command.empty() && (!has_launchers_name || is_unrecognised)) record_unknown_launcher(command, launch);
  if (!job.launcher.failure.empty())
    launch.forbid_trial("the launcher cannot run");
  else if (launch.launcher_is_unknown)
    launch.doubt_trial(text("only a known launcher is run, and {} is none", command));
  else if (!found.command_is_that_launcher)
    launch.doubt_trial(text("{} is not the launcher that --mpi names", command));
  screen_wrappers_of_launcher(invocation, launch);
  screen_environment(launch);
  screen_option_files(job.launcher, context_on_head(draft), launch);
  return line;
}

}  // namespace cc
