// Two looks at the job on this host. They only read /proc and the kernel's counters.
#include <unistd.h>

#include <thread>

#include "hung/host.hpp"
#include "lib/waiting/socket_table.hpp"
#include "lib/waiting/system_call.hpp"

namespace cc::checks::hung {
namespace {

constexpr std::size_t most_waits_of_member = 8;

// What has changed by the second look if a member works.
struct Counters {
  std::int64_t cpu_time = 0;
  std::string written;
};

Counters counters_of(const Unit& unit) {
  Counters counters;
  for (const ProcessEntry& process : unit.processes) {
    counters.cpu_time += read_process(process.id).value_or(process).cpu_time;
    counters.written += before(after(Root().read(process.file("io")).value_or(""), "wchar:"), "\n");
  }
  return counters;
}

// What the second look compares with.
struct FirstLook {
  Counters counters;
  std::set<std::string> sockets;
};

FirstLook first_look_at(const Unit& unit) {
  FirstLook look{counters_of(unit), {}};
  for (const ProcessEntry& process : unit.processes) look.sockets.merge(socket_inodes_of(process.id));
  return look;
}

// Under PMI-1 and PMI-2, a rank reads the launcher's answers from a Unix socket.
bool awaits_launcher(const Unit& unit) {
  return unit.member.part == Part::rank && unit.variables.contains("PMI_FD") &&
         kernel_function_of(unit.processes.front()).starts_with("unix_stream");
}

Activity activity_of(const Unit& unit, bool has_used_cpu) {
  const ProcessEntry& first = unit.processes.front();
  if (first.is_held_by_debugger) return Activity::in_debugger;
  if (awaits_launcher(unit)) return Activity::awaiting_launcher;
  return has_used_cpu || first.is_runnable ? Activity::running : Activity::sleeping;
}

// A slow writer at the other end looks the same as none, so this is only described.
std::string input_of(const ProcessEntry& process) {
  if (!contains_any(kernel_function_of(process), {"pipe_read", "n_tty_read"})) return "";
  const std::string file = SystemCall(process.id).file();
  if (!file.empty() && file == target_of_descriptor(process.id, "0")) return "standard input";
  return file.starts_with("/") ? file : "a pipe";
}

// It is no fault that a wrapper, a runtime's helper or a child waits, unless the program waits for a child.
// A helper that only sleeps may yet open the other end of the program's FIFO.
void add_waits(const Unit& unit, const std::vector<Wait>& waits, Member& member) {
  const std::string function = kernel_function_of(unit.processes.front());
  const bool awaits_child =
      member.activity != Activity::running && contains_any(function, {"do_wait", "pipe_"});
  for (const ProcessEntry& process : unit.processes) {
    const bool awaits_partner = std::ranges::count(member.waits, Awaited::fifo, &Wait::what) > 0;
    for (const Wait& wait : waits) {
      const bool counts = awaits_child || &process == &unit.processes.front() ||
                          (awaits_partner && wait.what == Awaited::timer);
      if (wait.id == process.id && counts && member.waits.size() < most_waits_of_member)
        member.waits.push_back(wait);
    }
  }
}

// Such a holder will let go of its lock in time: it runs, wakes now and then, or naps.
bool is_at_work(pid_t holder) {
  const auto process = read_process(holder);
  const auto family = process ? families_of({*process}, list_processes()) : std::vector<ProcessEntry>{};
  const auto turns = [&] {
    Strings counts;
    for (const ProcessEntry& one : family)
      counts.push_back(after(Root().read(one.file("status")).value_or(""), "\nvoluntary_ctxt_switches:"));
    return counts;
  };
  const Strings first_turns = turns();
  std::this_thread::sleep_for(100ms);
  return turns() != first_turns || any_in(family, [](const ProcessEntry& one) {
           return one.is_runnable ||
                  (one.is_wholly_ours() && SystemCall(one.id).sleep_length().value_or(1h) < 1h);
         });
}

class Watch {
 public:
  Watch(const Census& census, const Identity& identity)
      : units_(census.units), task_count_variable_(identity.names.task_count) {
    sight_.ended_logins = census.ended_logins;
    for (const Unit& unit : units_) first_looks_.push_back(first_look_at(unit));
  }

  Sight finish(Millis between_looks) {
    const auto end = Clock::now() + between_looks;
    const std::vector<Wait> waits = find_waits(process_ids(), between_looks);
    std::this_thread::sleep_until(end);
    last_bytes_ = bytes_carried();
    const std::vector<SocketEntry> sockets = tcp_sockets();
    for (const SocketEntry& socket : sockets)
      if (socket.is_established && !socket.remote.is_loopback()) peers_[socket.inode] = socket.remote;
    // A tenth of one CPU. The idle threads of an MPI library take far less.
    busy_ticks_ = between_looks.count() * sysconf(_SC_CLK_TCK) / 10'000;
    for (std::size_t index = 0; index < units_.size(); ++index)
      add_member(units_[index], first_looks_[index], waits);
    sight_.listening_ports = listening_ports_among(sockets);
    sort_unique(sight_.peers);
    sort_unique(sight_.busy_peers);
    sight_.ports = ports_of_parents();
    return sight_;
  }

 private:
  std::vector<pid_t> process_ids() const {
    std::vector<pid_t> ids;
    for (const Unit& unit : units_)
      for (const ProcessEntry& process : unit.processes) ids.push_back(process.id);
    return ids;
  }

  void add_member(const Unit& unit, const FirstLook& first, const std::vector<Wait>& waits) {
    const Counters last = counters_of(unit);
    Member& member = sight_.members.emplace_back(unit.member);
    member.activity = activity_of(unit, last.cpu_time > first.counters.cpu_time);
    member.is_busy = last.cpu_time > first.counters.cpu_time + busy_ticks_;
    member.writes = last.written != first.counters.written;
    add_waits(unit, waits, member);
    if (member.activity == Activity::sleeping && !sight_.hides_waits)
      sight_.hides_waits = is_wait_hidden(unit.processes.front());
    member.awaits_outsiders_lock =
        any_in(member.waits, [&](const Wait& wait) { return is_for_outsiders_lock(wait); });
    if (member.part == Part::rank && member.activity == Activity::sleeping)
      member.input = input_of(unit.processes.front());
    if (member.part != Part::rank) return;
    for (const auto& inode : first.sockets) note_connection(inode, member);
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", task_count_variable_.c_str()})
      if (const auto size = to_integer(value_of(unit.variables, name)); size > 0 && size <= most_ranks) {
        sight_.announced_size = std::max(sight_.announced_size, static_cast<int>(*size));
        return;
      }
  }

  bool is_for_outsiders_lock(const Wait& wait) {
    if (wait.what != Awaited::lock) return false;
    const auto holder = holder_of_awaited_lock(Root().read("/proc/locks").value_or(""), wait.id);
    if (!holder || has(process_ids(), *holder)) return false;
    if (!idle_holders_.contains(*holder)) idle_holders_[*holder] = !is_at_work(*holder);
    return idle_holders_[*holder];
  }

  // A library that is turned away dials again for ever, so only connections that last count.
  void note_connection(const std::string& inode, Member& member) {
    if (!peers_.contains(inode)) return;
    sight_.peers.push_back(peers_[inode]);
    if (!first_bytes_.contains(inode) || last_bytes_[inode] <= first_bytes_[inode]) return;
    sight_.busy_peers.push_back(peers_[inode]);
    member.sends = true;
  }

  std::vector<int> listening_ports_among(const std::vector<SocketEntry>& sockets) const {
    std::vector<int> ports;
    for (const SocketEntry& socket : sockets)
      if (socket.is_listening &&
          any_in(first_looks_, [&](const FirstLook& look) { return look.sockets.contains(socket.inode); }))
        ports.push_back(socket.local_port);
    return ports;
  }

  std::vector<int> ports_of_parents() const {
    std::vector<pid_t> parents;
    for (const Unit& unit : units_)
      if (unit.member.part == Part::login) add_once(parents, unit.processes.front().parent);
    return own_ports_of(parents);
  }

  const std::vector<Unit>& units_;
  const std::string& task_count_variable_;
  std::vector<FirstLook> first_looks_;
  std::map<std::string, std::uint64_t> first_bytes_ = bytes_carried(), last_bytes_;
  std::map<std::string, IpAddress> peers_;  // by inode
  std::map<pid_t, bool> idle_holders_;
  std::int64_t busy_ticks_ = 0;
  Sight sight_;
};

}  // namespace

Sight look_at_job(const LookQuestion& question, OperationContext& /*context*/) {
  const Census census = find_members(question.identity);
  return census.units.empty() ? Sight{} : Watch(census, question.identity).finish(Millis(question.pause_ms));
}

}  // namespace cc::checks::hung
