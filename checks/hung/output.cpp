// The launcher's streams: what it has printed to a file, and who is at the other end of a pipe. A pipe or a
// terminal is never read.
#include <sys/stat.h>
#include <unistd.h>

#include "hung/host.hpp"
#include "lib/program/output.hpp"

namespace cc::checks::hung {
namespace {

// After these messages, Open MPI's ranks spin, and no socket shows what they wait for. A job that has printed
// much more since has got over it.
bool ends_with_lost_connection(std::string_view ending) {
  return contains_any(
      ending, {"Open MPI failed to TCP connect to a peer", "Open MPI accepted a TCP connection from what",
               "Open MPI detected an inbound MPI TCP connection request"});
}

WaitChain other_end_of(const ProcessEntry& launcher, int descriptor, Sleep::On on) {
  std::set<pid_t> relays;
  for (const ProcessEntry& process : families_of({launcher}, list_processes())) relays.insert(process.id);
  const Sleep sleep{on, target_of_descriptor(launcher.id, std::to_string(descriptor)), true};
  return WaitFollower({}, relays).follow(launcher, sleep);
}

void follow_pipes(const ProcessEntry& launcher, LauncherOutput& output) {
  const std::string input = target_of_descriptor(launcher.id, "0");
  struct stat status {};
  if (stat(launcher.file("fd/0").c_str(), &status) == 0 && !S_ISREG(status.st_mode) && input != "/dev/null")
    output.writer = other_end_of(launcher, STDIN_FILENO, Sleep::On::reading);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    const PipeState state = state_of_pipe(launcher.id, stream, 1s);
    output.is_read_slowly = state == PipeState::drains;
    if (state == PipeState::stalled) output.reader = other_end_of(launcher, stream, Sleep::On::writing);
    if (state != PipeState::has_room) return;
  }
}

}  // namespace

LauncherOutput read_launcher_output(const RunningJob& job, OperationContext& /*context*/) {
  constexpr std::size_t longest_ending = 4096;
  const auto launcher = read_process(job.process);
  if (!launcher || launcher->started != job.started) return {};
  LauncherOutput output;
  follow_pipes(*launcher, output);
  const auto printed = end_of_file(launcher->file("fd/2"), job.output_start);
  if (!printed) return output;
  const std::string ending = printed->substr(printed->size() - std::min(printed->size(), longest_ending));
  output.file = target_of_descriptor(launcher->id, "2");
  output.lines = decisive_lines(*printed, LastWords::do_not_count);
  output.tells_of_lost_connection = ends_with_lost_connection(ending);
  output.tells_of_exception = contains(ending, "Traceback (most recent call last)");
  output.death = death_in(ending);
  return output;
}

}  // namespace cc::checks::hung
