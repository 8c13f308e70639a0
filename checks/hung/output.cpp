// What the launcher has printed, if that went to a file. A pipe or a terminal is never read.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hung/host.hpp"
#include "lib/program/output.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::checks::hung {
namespace {

// Whole lines from the end of the file.
std::string end_of(const std::string& path, off_t size) {
  constexpr off_t most_bytes = 64 << 10;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(std::min(size, most_bytes), '\0');
  bytes.resize(std::max<ssize_t>(0, pread(file.get(), bytes.data(), bytes.size(), size - std::ssize(bytes))));
  return size > most_bytes ? after(bytes, "\n") : bytes;
}

// After these messages, Open MPI's ranks spin, and no socket shows what they wait for. A job that has printed
// much more since has got over it.
bool ends_with_lost_connection(std::string_view printed) {
  constexpr std::size_t longest_ending = 4096;
  return contains_any(
      printed.substr(printed.size() - std::min(printed.size(), longest_ending)),
      {"Open MPI failed to TCP connect to a peer", "Open MPI accepted a TCP connection from what",
       "Open MPI detected an inbound MPI TCP connection request"});
}

}  // namespace

LauncherOutput read_launcher_output(const RunningJob& job, OperationContext& /*context*/) {
  const auto launcher = read_process(job.process);
  if (!launcher || launcher->started != job.started) return {};
  const std::string stream = launcher->file("fd/2");
  struct stat status {};
  if (stat(stream.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string printed = end_of(stream, status.st_size);
  return {target_of_descriptor(launcher->id, "2"), decisive_lines(printed, LastWords::do_not_count),
          ends_with_lost_connection(printed)};
}

}  // namespace cc::checks::hung
