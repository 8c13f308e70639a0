#include <fcntl.h>
#include <unistd.h>

#include "cli/inner_trial.hpp"
#include "cli/looks.hpp"
#include "cli/mistakes.hpp"
#include "cli/outputs.hpp"
#include "cli/relay.hpp"
#include "cli/run.hpp"
#include "cli/watch.hpp"
#include "collect/collect.hpp"
#include "collect/probe/server.hpp"
#include "report/report.hpp"
#include "trial/record/image_trial.hpp"

namespace cc {
namespace {

// Cron and schedulers may close a standard stream, and then the next file opened would take its place.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
}

// A closed pipe or a limit on file sizes must not end the run before it has given its verdict.
class WriteErrorsReturn {
 public:
  WriteErrorsReturn() = default;
  WriteErrorsReturn(const WriteErrorsReturn&) = delete;
  WriteErrorsReturn& operator=(const WriteErrorsReturn&) = delete;
  ~WriteErrorsReturn() {
    std::signal(SIGPIPE, on_closed_pipe_);
    std::signal(SIGXFSZ, on_large_file_);
  }

 private:
  sighandler_t on_closed_pipe_ = std::signal(SIGPIPE, SIG_IGN);
  sighandler_t on_large_file_ = std::signal(SIGXFSZ, SIG_IGN);
};

int launch(const Strings& command) {
  execute({.argv = command, .role = Role::asked_for});
  const int status = errno == ENOENT ? 127 : 126;
  complain(text("cannot run {}: {}", command.front(), errno_text()));
  return status;
}

// Under --exec, a failure of the check itself must not cost the user their place in the queue.
int check(const Options& options, const Config& config) {
  const WriteErrorsReturn instead_of_signals;
  try {
    return check_and_report(options, config);
  } catch (const BadUsage&) {
    throw;
  } catch (const LaunchWouldFail& error) {
    if (!options.exec) throw;
    complain(error.what());
    complain("the job was not launched");
    return exit_launch_stopped;
  } catch (const std::exception& error) {
    if (!options.exec) throw;
    complain(text("the check was incomplete ({}); launching anyway", error.what()));
    return 0;
  }
}

auto correcting_mistakes(const Strings& arguments, const auto& step) {
  try {
    return step();
  } catch (const Error& error) {
    throw Error("{}", with_correction(error.what(), arguments));
  }
}

int run_command(const Strings& arguments, bool& for_nagios) {
  Options options = correcting_mistakes(arguments, [&] { return parse_options(arguments); });
  if (!options.explain.empty()) options.message = explain(options.explain);
  if (options.version) options.message = describe_version(options.verbose);
  if (options.list_checks) options.message = list_checks(options.verbose);
  if (!options.message.empty()) return write_all(STDOUT_FILENO, options.message) ? 0 : exit_usage;
  const Config config = load_config(options.config, vocabulary());
  if (!config.defaults.empty()) options = parse_options(arguments, config);
  options.config = config.path;
  for_nagios = options.format == "nagios";
  correcting_mistakes(arguments, [&] { validate(options); });
  options = with_job_chosen(options);
  if (options.hung && options.watch > 0) return watch_running_job(options, config);
  const int status = check(options, config);
  if (!options.exec || status != 0) return status;
  const auto become_job = std::bind_front(launch, options.launch);
  return options.watch > 0 ? launch_and_watch(options, config, become_job) : become_job();
}

}  // namespace
}  // namespace cc

int main(int argc, char** argv) {
  using namespace cc;
  const Strings arguments(argv + 1, argv + argc);
  // Known before parsing, because a plugin must report bad arguments in Nagios's way too.
  bool for_nagios =
      has(arguments, "--format=nagios") || contains(join(arguments, " ") + " ", "--format nagios ");
  try {
    fill_closed_streams();
    if (const auto status = run_as_probe(arguments)) return *status;
    if (arguments.size() == 3 && arguments[0] == small_packets_option)
      return connect_with_small_packets(arguments[1], arguments[2]);
    if (arguments.size() == 2 && arguments[0] == inner_trial_option) return make_inner_trial(arguments[1]);
    if (arguments == Strings{relay_option}) return gather_for_login_node();
    return run_command(arguments, for_nagios);
  } catch (const Interrupted& interrupted) {
    raise(interrupted.signal);
    return 128 + interrupted.signal;
  } catch (const std::exception& error) {
    if (for_nagios)
      write_all(STDOUT_FILENO, nagios_unknown(error.what()));
    else
      complain(error.what());
    return for_nagios ? exit_nagios_unknown : exit_usage;
  }
}
