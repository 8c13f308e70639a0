#include "lib/waiting/waiting.hpp"

#include <unistd.h>

#include "lib/waiting/socket_table.hpp"
#include "lib/waiting/system_call.hpp"

namespace cc {
namespace {

// By the kernel's function in which the process sleeps.
std::optional<Awaited> awaited_in_kernel(const ProcessEntry& process) {
  if (process.is_stopped) return Awaited::continuation;
  const std::string function = kernel_function_of(process);
  if (contains_any(function, {"wait_for_partner", "fifo_open"})) return Awaited::fifo;
  if (contains_any(function, {"locks_lock", "flock_lock", "fcntl_setlk", "nfs4_proc_lock", "nfs4_retry_setlk",
                              "nlmclnt"}))
    return Awaited::lock;
  // A FUSE server, such as a container's squashfuse, sleeps here while it has nothing to do.
  if (contains(function, "fuse_dev_")) return std::nullopt;
  if (contains_any(function, {"request_wait_answer", "fuse_", "rpc_wait", "nfs", "ptlrpc", "autofs"}))
    return Awaited::file_system;
  if (contains(function, "nanosleep")) return Awaited::timer;
  return std::nullopt;
}

// A process that makes one slow call after another is in the same place at each look, and yet advances.
std::string times_asleep(const ProcessEntry& process) {
  // One that is stopped and continued in turns, as by cpulimit, gets CPU time.
  if (process.is_stopped) return std::to_string(process.cpu_time);
  return before(after(Root().read(process.file("status")).value_or(""), "\nvoluntary_ctxt_switches:"), "\n");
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

  void add(const ProcessEntry& process, Awaited what, const std::string& path) {
    waits.emplace_back(Wait{process.id, process.name, what, {}, 0, path}, times_asleep(process));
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
    if (const auto what = awaited_in_kernel(process))
      return add(process, *what, *what == Awaited::continuation ? "" : call.file());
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

std::string kernel_function_of(const ProcessEntry& process) {
  const std::string function = Root().line(process.file("wchan"));
  if (function != "pipe_wait") return function == "0" ? "" : function;
  // Older kernels, such as RHEL 8's, do all waiting for pipes and FIFOs in this one function.
  const SystemCall call(process.id);
  return call.opens() ? "fifo_open" : call.reads() ? "pipe_read" : "pipe_wait";
}

bool is_wait_hidden(const ProcessEntry& process) {
  // Every kernel shows nothing for a process that is awake, or has only just gone to sleep.
  constexpr useconds_t settling_us = 50'000;
  if (!process.is_wholly_ours() || !kernel_function_of(process).empty()) return false;
  const std::string sleeps = times_asleep(process);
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
  const auto path_or = [&](const char* unknown) { return wait.path.empty() ? unknown : wait.path.plain(); };
  switch (wait.what) {
    case Awaited::connection: return text("waits to connect to {} port {}", peer, wait.port);
    case Awaited::acknowledgement:
      return text("sends data to {} port {} again and again, and none is acknowledged", peer, wait.port);
    case Awaited::answer:
      return wait.peer.is_loopback() ? text("waits for an answer from the local server on port {}", wait.port)
                                     : text("waits for an answer from {} port {}", peer, wait.port);
    case Awaited::local_server: return "waits for an answer from the local server at " + wait.path;
    case Awaited::fifo: return text("waits to open {}, whose other end nobody opens", path_or("a FIFO"));
    case Awaited::lock: return "waits for a lock on " + path_or("a file");
    case Awaited::file_system: return "waits for the file system that holds " + path_or("one of its files");
    case Awaited::continuation: return "is stopped by a signal";
    case Awaited::timer: break;
  }
  return "sleeps";
}

}  // namespace cc
