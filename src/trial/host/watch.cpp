// One look at the trial on this host: how far its ranks are, and whether anything still moves.
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

// Signs of life, kept from look to look. A process that loads or sets up touches new pages, but waiting or
// spinning does not. A slow transfer shows in its socket's queue, and a slow resolver in new look-ups.
struct SignsOfLife {
  std::int64_t began_ms = 0, moved_ms = 0, surely_moved_ms = 0;
  std::int64_t page_faults = 0;
  std::string ranks = {}, sockets = {};  // digests
  Strings connections = {};              // their inodes, when they were last read
  std::vector<IpAddress> connected = {}, unanswered = {};
  bool reads_sockets = false;
  CC_FIELDS(began_ms, moved_ms, surely_moved_ms, page_faults, ranks, sockets, connections, connected,
            unanswered, reads_sockets)
};

bool ranks_have_moved(const Progress& progress, SignsOfLife& life) {
  std::string signs;
  for (const Rank& rank : progress.ranks)
    signs += text(" {} {} {} {} {}", name_of(rank.stage), rank.size, rank.met.size(),
                  rank.awaits_large.size(), rank.call);
  return std::exchange(life.ranks, short_digest(signs)) != life.ranks;
}

// Past MPI_Init the messages show the progress, and a library that keeps retrying leaks memory.
bool is_setting_up(const Progress& progress, const std::vector<TrialProcess>& processes, SignsOfLife& life) {
  constexpr std::int64_t stray_faults = 16;
  std::int64_t faults = 0;
  for (const auto& process : processes) faults += process.page_faults;
  if (faults <= life.page_faults + stray_faults * std::ssize(processes)) return false;
  life.page_faults = faults;
  return progress.ranks.empty() ||
         any_in(progress.ranks, [](const Rank& rank) { return rank.stage < RankStage::exchanging; });
}

// A library that is turned away dials again for ever, so only connections that last are signs of life.
bool sockets_have_moved(const Sockets& sockets, SignsOfLife& life) {
  const std::set<std::string> known(life.connections.begin(), life.connections.end());
  std::string signs = join(sockets.name_lookups, " ");
  life.connections.clear();
  for (const SocketEntry& connection : sockets.tcp) {
    life.connections.push_back(connection.inode);
    if (connection.is_established && known.contains(connection.inode))
      signs += text(" {}", connection.unacknowledged);
  }
  return std::exchange(life.sockets, signs.empty() ? "" : short_digest(signs)) != life.sockets;
}

void keep_remote_ones(std::vector<IpAddress>& addresses) {
  constexpr std::size_t most_addresses = 2000;
  std::erase_if(addresses, [](IpAddress address) { return address.empty() || address.is_loopback(); });
  sort_unique(addresses);
  addresses.resize(std::min(addresses.size(), most_addresses));
}

void note_addresses(const Sockets& sockets, SignsOfLife& life) {
  life.connected.clear();
  life.unanswered.clear();
  for (const SocketEntry& connection : sockets.tcp)
    (connection.is_established ? life.connected : life.unanswered).push_back(connection.remote);
  keep_remote_ones(life.connected);
  keep_remote_ones(life.unanswered);
}

SignsOfLife load_signs(const std::string& file, std::int64_t now) {
  const auto saved = Root().read(file);
  return saved ? decode<SignsOfLife>(Value::parse(*saved)) : SignsOfLife{now, now, now};
}

void save_signs(const std::string& file, const SignsOfLife& life) {
  unlink(file.c_str());
  append_to(file, encode(life).dump());
}

// Brings `life` up to date, and returns whether there is a sign of life since the last look.
bool has_advanced(const Progress& progress, const std::vector<TrialProcess>& processes, bool all_is_quiet,
                  SignsOfLife& life) {
  const bool ranks_moved = ranks_have_moved(progress, life);
  const bool setting_up = is_setting_up(progress, processes, life);
  // The kernel's tables of sockets are slow to read, so that is left until they have something to tell.
  const bool was_reading = life.reads_sockets;
  life.reads_sockets = !ranks_moved && (all_is_quiet || was_reading);
  if (!life.reads_sockets) return ranks_moved || setting_up;
  // A host whose ranks are done is read too: their last messages may still be in its sockets.
  const Sockets sockets = sockets_of(processes);
  note_addresses(sockets, life);
  const bool sockets_moved = sockets_have_moved(sockets, life);
  // The first reading has nothing to be compared with, so the patience starts from it.
  return ranks_moved || setting_up || sockets_moved || !was_reading;
}

void note_signs_of_life(const std::string& file, const std::vector<TrialProcess>& processes,
                        bool all_is_quiet, Progress& progress) {
  const std::int64_t now = std::chrono::duration_cast<Millis>(Clock::now().time_since_epoch()).count();
  SignsOfLife life = load_signs(file, now);
  const bool had_read_sockets = life.reads_sockets && !life.sockets.empty();
  if (has_advanced(progress, processes, all_is_quiet, life)) {
    life.moved_ms = now;
    if (!life.reads_sockets || had_read_sockets) life.surely_moved_ms = now;
  }
  progress.advanced_ms = life.surely_moved_ms - life.began_ms;
  save_signs(file, life);
  progress.age_ms = now - life.began_ms;
  progress.quiet_ms = now - life.moved_ms;
  // Once all is done, only the ranks' own connections matter, which the ranks have reported.
  keep_remote_ones(progress.connected);
  if (progress.is_settled()) return;
  progress.connected = life.connected;
  progress.unanswered = life.unanswered;
}

void read_launcher(const Folder& folder, const std::string& attempt, Progress& progress) {
  if (const auto status = to_integer(Root().line(attempt + "/status"))) progress.launcher_status = *status;
  const std::string output = Root().read(attempt + "/output").value_or("");
  progress.lacks_stand_in =
      contains(output, stand_in_file) && contains_any(output, {no_stand_in_mark, "execvp error", "execve()",
                                                               "could not access", "lacked permissions"});
  // A stand-in that is not static may be kept from loading by the job's library path.
  progress.lacks_stand_in |= any_in(split(output, "\n"), [](const std::string& line) {
    return (contains(line, text("/{}: ", stand_in_file)) || contains(line, named_stand_in_prefix)) &&
           is_loaders_complaint(line);
  });
  progress.launcher_lines = decisive_lines(replace_all(output, folder.path() + "/", ""));
}

void read_daemon(const std::string& attempt, Progress& progress) {
  const auto status = to_integer(Root().line(attempt + "/daemon-status"));
  if (!status) return;
  progress.daemon_status = *status;
  progress.daemon_lines = decisive_lines(Root().read(attempt + "/daemon-output").value_or(""));
}

// It looks more often once a rank is in its collective calls, since the end is then near.
void wait_for_news(const WatchArguments& arguments, const std::string& attempt) {
  constexpr int looks_per_wait = 12, shortest_pause_ms = 15;
  const auto deadline = Clock::now() + Millis(arguments.wait_ms);
  while (Clock::now() < deadline && !Root().exists(attempt + "/status")) {
    const Progress progress = arguments.until_settled ? read_reports(attempt) : Progress{};
    if (progress.is_at_rest(arguments.holds_ranks)) return;
    const bool is_near_end = any_in(progress.ranks, [](const Rank& rank) { return !rank.call.empty(); });
    usleep(1000 *
           static_cast<useconds_t>(is_near_end ? shortest_pause_ms : arguments.wait_ms / looks_per_wait));
  }
}

}  // namespace

Progress watch_host(const WatchArguments& arguments, OperationContext& /*context*/) {
  const Folder folder = Folder::of(arguments.attempt.mark);
  const std::string attempt = folder.of_attempt(arguments.attempt.name);
  unlink(folder.own("swept").c_str());
  if (!arguments.holds_ranks) append_to(attempt + "/go", "");
  wait_for_news(arguments, attempt);
  Progress progress = read_reports(attempt);
  read_launcher(folder, attempt, progress);
  read_daemon(attempt, progress);
  const std::vector<TrialProcess> processes = processes_of(folder);
  progress.processes = static_cast<int>(processes.size());
  note_process_ids(folder, processes);
  // A wrapper may have raised the limit again.
  for (const TrialProcess& process : processes) forbid_core_files(process.id);
  note_signs_of_life(attempt + "/signs-of-life", processes, arguments.all_is_quiet, progress);
  return progress;
}

}  // namespace cc::trial
