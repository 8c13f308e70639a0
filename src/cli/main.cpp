#include <fcntl.h>
#include <unistd.h>

#include "cli/run.hpp"
#include "engine/collect.hpp"
#include "probe/server.hpp"
#include "report/report.hpp"

namespace cc {
namespace {

// Cron and Slurm may close a standard stream, and then the next file opened would take its place.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
}

void complain(const std::string& problem) {
  write_all(STDERR_FILENO, text("clustercheck: {}\n", printable(problem)));
}

int launch(const Strings& command) {
  execute(command);
  const int status = errno == ENOENT ? 127 : 126;
  complain(text("cannot run {}: {}", command.front(), errno_text()));
  return status;
}

// A failure of the check itself must not cost the user their place in the queue.
int check_then_launch(const Options& options, const Config& config) {
  try {
    if (const int status = check_and_report(options, config); status != 0) return status;
  } catch (const std::exception& error) {
    complain(text("the check was incomplete ({}); launching anyway", error.what()));
  }
  return launch(options.launch);
}

int run_command(const Strings& arguments, bool& for_nagios) {
  Options options = parse_options(arguments);
  if (!options.explain.empty()) options.message = explain(options.explain);
  if (options.list_checks) options.message = list_checks(options.verbose);
  if (!options.message.empty()) return write_all(STDOUT_FILENO, options.message) ? 0 : exit_usage;
  const Config config = load_config(options.config, vocabulary());
  if (!config.defaults.empty()) options = parse_options(arguments, config);
  options.config = config.path;
  for_nagios = options.format == "nagios";
  validate(options);
  return options.exec ? check_then_launch(options, config) : check_and_report(options, config);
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
