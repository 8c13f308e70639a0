// Finding the trial's own processes among the user's, and ending them. They are known by a random mark, since
// a port, a name or a start time can also be another job's.
#include <unistd.h>

#include "lib/process/process_table.hpp"
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

// Other jobs' command lines are not even looked at, unless they began later than the session's keeper.
std::vector<ProcessEntry> recent_processes(const Folder& folder) {
  const auto since = to_integer(Root().line(folder.own("lock")));
  if (!since) return {};
  return without(list_processes(), [&](const ProcessEntry& process) {
    return (process.uid != geteuid() && process.uid != 0) || process.started < since || process.has_ended;
  });
}

std::string command_line_of(const ProcessEntry& process) {
  const std::string words = Root().read(process.file("cmdline"), 1U << 20U).value_or("");
  return join(split(words, {"\0 \"'", 4}), " ") + " ";
}

// The sessions of the trial's enclosures, but for any whose number has since gone to another process.
std::set<pid_t> sessions_of(const Folder& folder) {
  std::set<pid_t> sessions;
  for (const auto& line : Root().config_lines(folder.own("sessions"))) {
    const auto id = static_cast<pid_t>(to_integer(before(line, " ")).value_or(0));
    const auto leader = read_process(id);
    if (id > 0 && (!leader || leader->started == to_integer(after(line, " ")))) sessions.insert(id);
  }
  return sessions;
}

std::vector<pid_t> members_of(const std::set<pid_t>& sessions) {
  std::vector<pid_t> members;
  for (const ProcessEntry& process : sessions.empty() ? std::vector<ProcessEntry>{} : list_processes())
    if (sessions.contains(process.session) && !process.has_ended && !is_ssh_master(process.id))
      members.push_back(process.id);
  return members;
}

// An inner stand-in leaves once the trial is over, and its runtime then unmounts the image and tidies up.
void let_enclosures_end(const std::set<pid_t>& sessions, Millis limit) {
  for (const auto deadline = Clock::now() + limit; !members_of(sessions).empty() && Clock::now() < deadline;)
    usleep(20'000);
}

// Anyone can name the folder, as in "du FOLDER" or "cd FOLDER". So the mark counts only as the value of a
// variable of ours, or in the path of the program that the process executes.
bool carries_mark(const ProcessEntry& process, const Folder& folder) {
  const auto is_mark = [&](const auto& entry) {
    return entry.second == folder.mark() && lower(entry.first).ends_with(lower(mark_variable));
  };
  return any_in(process.environment(), is_mark) ||
         contains(Root().link_target(process.file("exe")).value_or(""), base_name(folder.path()) + "/");
}

// In a container, the helper's path may not show the trial's folder.
bool is_helper(const TrialProcess& process) {
  return contains(process.command_line, "/helper ") && contains(process.command_line, "/neighbours ");
}

// The trial's own ssh never becomes a master, but the ssh of a ProxyCommand may. A master that is told to
// stop ends with its last session.
void retire_ssh_master(const TrialProcess& master) {
  if (!contains(master.command_line, " [mux]")) return;
  const std::string socket = before(after(master.command_line, "ssh: "), " [mux]");
  run({{"ssh", "-F", "/dev/null", "-S", socket, "-O", "stop", "master"}}, 1s);
}

}  // namespace

std::string own_start_time() {
  return std::to_string(read_process(getpid()).value_or(ProcessEntry{}).started);
}

std::vector<TrialProcess> processes_of(const Folder& folder) {
  const std::vector<ProcessEntry> recent = recent_processes(folder);
  Strings signatures = split(Root().read(folder.own("signatures")).value_or(""), "\n");
  // Open MPI writes the variable into its daemons' command lines, as a parameter.
  signatures.push_back(text("mca {} {} ", lower(mark_variable), folder.mark()));
  std::set<pid_t> supervisors;
  for (const auto& id : split(Root().line(folder.own("supervisors"))))
    supervisors.insert(static_cast<pid_t>(to_integer(id).value_or(0)));
  const std::set<pid_t> sessions = sessions_of(folder);
  const auto is_marked = [&](const ProcessEntry& process) {
    if (supervisors.contains(process.parent) || sessions.contains(process.session)) return true;
    const std::string line = command_line_of(process);
    return any_in(signatures, [&](const std::string& words) { return contains(line, words); }) ||
           carries_mark(process, folder);
  };
  std::vector<TrialProcess> own;
  for (const ProcessEntry& process : families_of(without(recent, std::not_fn(is_marked)), recent))
    own.push_back(
        {process.id, process.parent, process.page_faults, command_line_of(process), process.session});
  return own;
}

void end_helpers(const Folder& folder, const std::string& attempt) {
  append_to(folder.own(attempt + "/closing"), "");
  const std::vector<TrialProcess> processes = processes_of(folder);
  note_process_ids(folder, processes);
  for (const TrialProcess& process : processes) {
    if (!is_helper(process)) continue;
    kill(process.id, SIGSTOP);
    note_open_files(folder, process.id);
    kill(process.id, SIGKILL);
  }
}

void end_session(pid_t session) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    let_enclosures_end({session}, 1s);
    for (const pid_t member : members_of({session})) kill(member, signal);
  }
}

void end_processes(const Folder& folder) {
  let_enclosures_end(sessions_of(folder), 1s);
  const auto began = Clock::now();
  std::set<pid_t> met;
  // A daemon that gets SIGTERM removes its session files.
  for (bool any_left = true; any_left && Clock::now() < began + 1500ms;) {
    any_left = false;
    const std::vector<TrialProcess> processes = processes_of(folder);
    note_process_ids(folder, processes);
    for (const auto& process : processes) {
      const bool is_new = met.insert(process.id).second;
      if (is_ssh_master(process.id) || process.id == getpid()) {
        if (is_new) retire_ssh_master(process);
        continue;
      }
      if (is_new) note_open_files(folder, process.id);
      if (is_new) kill(process.id, SIGTERM);
      if (Clock::now() > began + 400ms) kill(process.id, SIGKILL);
      any_left = true;
    }
    if (any_left) usleep(20'000);
  }
}

Sockets sockets_of(const std::vector<TrialProcess>& processes) {
  constexpr int name_server_port = 53;
  std::set<std::string> inodes;
  for (const auto& process : processes) inodes.merge(socket_inodes_of(process.id));
  if (inodes.empty()) return {};
  Sockets sockets;
  for (const SocketEntry& socket : tcp_sockets())
    if (inodes.contains(socket.inode) && (socket.is_established || socket.is_dialling))
      sockets.tcp.push_back(socket);
  for (const SocketEntry& socket : udp_sockets())
    if (inodes.contains(socket.inode) && socket.remote_port == name_server_port)
      sockets.name_lookups.push_back(socket.inode);
  return sockets;
}

Waits waits_of_trial(const Attempt& attempt, OperationContext& /*context*/) {
  constexpr std::size_t most_waits = 16;
  std::vector<pid_t> ids;
  std::vector<pid_t> ranks;
  for (const TrialProcess& process : processes_of(Folder::of(attempt.mark))) {
    if (!is_ssh_master(process.id)) ids.push_back(process.id);
    if (is_helper(process)) ranks.push_back(process.id);
  }
  Waits found;
  for (Wait wait : find_waits(ids, 200ms)) {
    if (has(ranks, wait.id)) wait.process = "a rank";
    // Ranks, stand-ins and launchers all rest between their looks for news.
    const bool is_resting = wait.what == Awaited::timer && wait.process != "sleep";
    if (!is_resting && found.waits.size() < most_waits) found.waits.push_back(wait);
  }
  return found;
}

}  // namespace cc::trial
