// One look at the trial on this host: how far its ranks are, and whether anything still moves.
#include <unistd.h>

#include "clustercheck/digest.hpp"
#include "trial/host.hpp"

namespace cc::checks::trial {
namespace {

// Signs of life, kept from look to look. A process that loads or sets up touches new pages, and one that
// waits or spins does not. A slow transfer shows in its socket's queue, and a slow resolver in new look-ups.
struct Pulse {
  std::int64_t began_ms = 0, moved_ms = 0;
  std::int64_t page_faults = 0;
  std::string digest;
  CC_FIELDS(began_ms, moved_ms, page_faults, digest)
};

std::string life_signs(const Progress& progress, const Sockets& sockets) {
  std::string signs = join(sockets.name_lookups, " ");
  for (const Rank& rank : progress.ranks)
    signs += text(" {} {} {}", name_of(rank.stage), rank.met.size(), rank.awaits_large.size());
  for (const Connection& connection : sockets.tcp)
    if (connection.answered) signs += " " + connection.state;
  return short_digest(signs);
}

void take_pulse(const std::string& file, const std::vector<TrialProcess>& processes, const Sockets& sockets,
                Progress& progress) {
  constexpr std::int64_t stray_faults = 16;
  const std::int64_t now = std::chrono::duration_cast<Millis>(Clock::now().time_since_epoch()).count();
  const auto saved = Root().read(file);
  Pulse pulse = saved ? decode<Pulse>(Value::parse(*saved)) : Pulse{now, now, 0, ""};
  std::int64_t faults = 0;
  for (const auto& process : processes) faults += process.page_faults;
  const std::string digest = life_signs(progress, sockets);
  if (digest != pulse.digest || faults > pulse.page_faults + stray_faults * std::ssize(processes))
    pulse = {pulse.began_ms, now, std::max(faults, pulse.page_faults), digest};
  unlink(file.c_str());
  append_to(file, encode(pulse).dump());
  progress.age_ms = now - pulse.began_ms;
  progress.quiet_ms = now - pulse.moved_ms;
}

// Each is an option and what follows it, up to the port: "--control-port head:4711 ".
Strings find_signatures(const std::vector<TrialProcess>& processes, const Strings& daemon_options) {
  Strings signatures;
  if (daemon_options.empty()) return signatures;
  const std::string first = daemon_options.front() + " ";
  const std::string last = daemon_options.back() + " ";
  for (const auto& process : processes) {
    const auto start = process.command_line.find(first);
    const auto value = process.command_line.find(last, start);
    if (value == std::string::npos) continue;
    const auto end = process.command_line.find(' ', value + last.size());
    if (end != std::string::npos) add_once(signatures, process.command_line.substr(start, end + 1 - start));
  }
  return signatures;
}

void learn_signatures(const Folder& folder, const Strings& signatures) {
  const Strings known = split(Root().read(folder.own("signatures")).value_or(""), "\n");
  for (const auto& signature : signatures)
    if (!has(known, signature)) append_to(folder.own("signatures"), signature + "\n");
}

void read_launcher(const Folder& folder, const std::string& attempt, Progress& progress) {
  if (const auto status = to_integer(Root().line(attempt + "/status"))) progress.launcher_status = *status;
  const std::string output = Root().read(attempt + "/output").value_or("");
  progress.lacks_stand_in =
      contains(output, stand_in_file) && contains_any(output, {"not found here", "execvp error", "execve()",
                                                               "could not access", "lacked permissions"});
  progress.launcher_lines = decisive_lines(replace_all(output, folder.path() + "/", ""));
}

void note_connections(const Sockets& sockets, Progress& progress) {
  constexpr std::size_t most_addresses = 2000;
  for (const Connection& connection : sockets.tcp) {
    if (connection.remote.empty() || connection.remote.is_loopback()) continue;
    (connection.answered ? progress.connected : progress.unanswered).push_back(connection.remote);
  }
  for (auto* addresses : {&progress.connected, &progress.unanswered}) {
    sort_unique(*addresses);
    addresses->resize(std::min(addresses->size(), most_addresses));
  }
}

void wait_for_news(const WatchArguments& arguments, const std::string& attempt) {
  const auto deadline = Clock::now() + Millis(arguments.wait_ms);
  while (Clock::now() < deadline && !Root().exists(attempt + "/status") &&
         !(arguments.until_settled && read_reports(attempt).is_settled()))
    usleep(20'000);
}

}  // namespace

Progress watch_host(const WatchArguments& arguments, OperationContext& /*context*/) {
  const Folder folder = Folder::of(arguments.attempt.mark);
  const std::string attempt = folder.of_attempt(arguments.attempt.name);
  learn_signatures(folder, arguments.signatures);
  wait_for_news(arguments, attempt);
  Progress progress = read_reports(attempt);
  read_launcher(folder, attempt, progress);
  std::vector<TrialProcess> processes = processes_of(folder);
  progress.processes = static_cast<int>(processes.size());
  progress.signatures = find_signatures(processes, arguments.daemon_options);
  // Once all is done, only the ranks' own connections matter: they show which networks carry the data.
  if (progress.is_settled())
    std::erase_if(processes,
                  [](const TrialProcess& process) { return !contains(process.command_line, "/helper "); });
  const Sockets sockets = sockets_of(processes);
  note_connections(sockets, progress);
  take_pulse(attempt + "/pulse", processes, sockets, progress);
  return progress;
}

}  // namespace cc::checks::trial
