#include "lib/waiting/waiting.hpp"

#include <unistd.h>

#include "lib/base/mounts.hpp"
#include "lib/waiting/socket_table.hpp"
#include "lib/waiting/system_call.hpp"

namespace cc {
namespace {

std::optional<Awaited> awaited_by(const Sleep& sleep) {
  switch (sleep.on) {
    case Sleep::On::stop: return Awaited::continuation;
    case Sleep::On::fifo: return Awaited::fifo;
    case Sleep::On::lock: return Awaited::lock;
    case Sleep::On::file_system: return Awaited::file_system;
    default: return std::nullopt;
  }
}

// Such a disk answers in the end. Outside a call, the page may come from there or from swap.
bool may_be_on_local_disk(const ProcessEntry& process, const SystemCall& call, const Sleep& sleep) {
  if (!process.is_uninterruptible ||
      contains_any(kernel_function_of(process), {"request_wait_answer", "rpc_wait"}))
    return false;
  if (call.kind() == SystemCall::Kind::none || sleep.path.empty()) return true;
  const std::string folder =
      sleep.path.starts_with("/") ? "" : Root().link_target(process.file("cwd")).value_or("") + "/";
  const MountEntry mount =
      mount_of(folder + sleep.path, parse_mount_table(Root().read(process.file("mountinfo")).value_or("")));
  return mount.source.starts_with("/dev/") || one_of(mount.type, {"overlay", "zfs", "tmpfs"});
}

// One look at all the processes.
class Look {
 public:
  explicit Look(const std::vector<pid_t>& ids) : ids_(ids) {
    for (const SocketEntry& socket : sockets_) by_inode_[socket.inode] = &socket;
    for (const pid_t id : ids) {
      inodes_[id] = socket_inodes_of(id);
      all_inodes_.insert(inodes_[id].begin(), inodes_[id].end());
    }
    for (const pid_t id : ids) {
      const std::optional<ProcessEntry> process = read_process(id);
      if (!process) continue;
      const SystemCall call(process->id);
      look_at_connections(*process, call);
      look_at_call(*process, call);
    }
  }

  // Each with what would change if the process advanced.
  std::vector<std::pair<Wait, std::string>> waits;

 private:
  void add(const ProcessEntry& process, Awaited what, const SocketEntry& socket, bool is_in_call) {
    waits.emplace_back(
        Wait{process.id, process.name, what, socket.remote, socket.remote_port, "", is_in_call},
        text("{} {}", socket.inode, socket.unacknowledged));
  }

  // A process that makes one slow call after another is in the same place at each look, and yet advances.
  void add(const ProcessEntry& process, Awaited what, const std::string& path, bool is_local = false) {
    waits.emplace_back(Wait{process.id, process.name, what, {}, 0, path, false, is_local},
                       std::to_string(times_asleep(process)));
  }

  // The server's end of a connection within this host, or null.
  const SocketEntry* local_end_of(const SocketEntry& socket) const {
    const auto found = std::ranges::find_if(sockets_, [&](const SocketEntry& other) {
      return other.local_port == socket.remote_port && other.remote_port == socket.local_port;
    });
    return found == sockets_.end() ? nullptr : &*found;
  }

  void look_at_connections(const ProcessEntry& process, const SystemCall& call) {
    const std::string awaited = call.awaited_socket();
    for (const auto& inode : inodes_[process.id]) {
      if (!by_inode_.contains(inode)) continue;
      const SocketEntry& socket = *by_inode_[inode];
      const bool is_in_call = socket.inode == awaited;
      if (socket.is_dialling)
        add(process, Awaited::connection, socket, is_in_call);
      else if (socket.is_established && socket.unacknowledged > 0 && socket.is_resending)
        add(process, Awaited::acknowledgement, socket, is_in_call);
      else if (socket.is_established && awaits_answer(socket, is_in_call))
        add(process, Awaited::answer, socket, is_in_call);
    }
  }

  bool awaits_answer(const SocketEntry& socket, bool is_in_call) const {
    const SocketEntry* server = socket.remote.is_loopback() || is_in_call ? local_end_of(socket) : nullptr;
    if (server == nullptr) return is_in_call;
    const bool is_unheard = server->unread > 0 || server->inode == "0";
    return !all_inodes_.contains(server->inode) && (is_in_call || is_unheard);
  }

  void look_at_call(const ProcessEntry& process, const SystemCall& call) {
    const Sleep sleep = sleep_of(process);
    if (const auto what = awaited_by(sleep))
      return add(process, *what, sleep.path,
                 *what == Awaited::file_system && may_be_on_local_disk(process, call, sleep));
    if (sleep.on == Sleep::On::timer && !call.has_time_limit()) return add(process, Awaited::timer, "");
    const SystemCall::Server server = call.unix_server();
    if (!server.path.empty() && !has(ids_, server.process)) add(process, Awaited::local_server, server.path);
  }

  const std::vector<pid_t>& ids_;
  std::vector<SocketEntry> sockets_ = tcp_sockets();
  std::map<std::string, const SocketEntry*> by_inode_;
  std::map<pid_t, std::set<std::string>> inodes_;
  std::set<std::string> all_inodes_;
};

}  // namespace

bool is_wait_hidden(const ProcessEntry& process) {
  // Every kernel shows nothing for a process that is awake, or has only just gone to sleep.
  constexpr useconds_t settling_us = 50'000;
  if (!process.is_wholly_ours() || !kernel_function_of(process).empty()) return false;
  const std::int64_t sleeps = times_asleep(process);
  usleep(settling_us);
  const bool shows_nothing = kernel_function_of(process).empty();
  const auto later = read_process(process.id);
  return shows_nothing && later && !later->is_runnable && !later->has_ended && times_asleep(*later) == sleeps;
}

std::vector<Wait> find_waits(const std::vector<pid_t>& processes, Millis between_looks) {
  const Look first(processes);
  if (first.waits.empty()) return {};
  usleep(static_cast<useconds_t>(between_looks.count() * 1000));
  std::vector<Wait> lasting;
  for (const auto& entry : Look(processes).waits)
    if (has(first.waits, entry)) add_once(lasting, entry.first);
  return lasting;
}

std::string describe_wait(const Wait& wait, const std::string& peer) {
  switch (wait.what) {
    case Awaited::connection: return text("waits to connect to {} port {}", peer, wait.port);
    case Awaited::acknowledgement:
      return text("sends data to {} port {} again and again, and none is acknowledged", peer, wait.port);
    case Awaited::answer:
      return wait.peer.is_loopback() ? text("waits for an answer from the local server on port {}", wait.port)
                                     : text("waits for an answer from {} port {}", peer, wait.port);
    case Awaited::local_server: return "waits for an answer from the local server at " + wait.path;
    case Awaited::fifo: return describe_sleep({Sleep::On::fifo, wait.path});
    case Awaited::lock: return describe_sleep({Sleep::On::lock, wait.path});
    case Awaited::file_system: return describe_sleep({Sleep::On::file_system, wait.path});
    case Awaited::continuation: return describe_sleep({Sleep::On::stop});
    case Awaited::timer: break;
  }
  return "sleeps";
}

}  // namespace cc
