// Two looks at the job on this host. They only read /proc and the kernel's counters.
#include <unistd.h>

#include <thread>

#include "hung/meters.hpp"
#include "lib/waiting/system_call.hpp"

namespace cc::checks::hung {
namespace {

constexpr std::size_t most_waits_of_member = 8;

// What the second look compares with.
struct FirstLook {
  std::int64_t cpu_time = 0, times_asleep = 0;
  Written written;
  std::map<pid_t, std::int64_t> thread_times = {};  // of the program
};

std::int64_t cpu_time_of(const Unit& unit) {
  std::int64_t ticks = 0;
  for (const ProcessEntry& process : unit.processes)
    ticks += read_process(process.id).value_or(process).cpu_time;
  return ticks;
}

FirstLook first_look_at(const Unit& unit) {
  FirstLook look{cpu_time_of(unit), times_asleep(unit.processes.front()), written_by(unit)};
  for (const ProcessEntry& thread : threads_of(unit.member.id))
    look.thread_times[thread.id] = thread.cpu_time;
  return look;
}

// Threads that crowd a CPU each get little of it, so they are measured against the busiest.
void count_busy_threads(const FirstLook& first, Member& member) {
  constexpr std::int64_t fewest_ticks = 3, least_share = 3;
  std::vector<ProcessEntry> threads = threads_of(member.id);
  std::int64_t most_ticks = 0;
  for (ProcessEntry& thread : threads) {
    thread.cpu_time =
        first.thread_times.contains(thread.id) ? thread.cpu_time - first.thread_times.at(thread.id) : 0;
    most_ticks = std::max(most_ticks, thread.cpu_time);
  }
  // Those that only take turns, as Python's do, are not all ready to run.
  const auto ready = static_cast<int>(std::ranges::count_if(threads, &ProcessEntry::is_runnable));
  Strings lists;
  for (const ProcessEntry& thread : threads) {
    if (thread.cpu_time < std::max(fewest_ticks, most_ticks / least_share)) continue;
    member.busy_threads = std::min(member.busy_threads + 1, std::max(ready, 1));
    add_once(lists, thread.field("status", "Cpus_allowed_list"));
  }
  member.cpus = join(lists, ",");
}

// Under PMI-1 and PMI-2, a rank reads the launcher's answers from a Unix socket.
bool awaits_launcher(const Unit& unit) {
  const ProcessEntry& program = unit.processes.front();
  if (unit.member.part != Part::rank || !unit.variables.contains("PMI_FD") ||
      !kernel_function_of(program).starts_with("unix_stream"))
    return false;
  const SystemCall call(program.id);
  if (call.descriptor() >= 0 && call.descriptor() != to_integer(unit.variables.at("PMI_FD"))) return false;
  // After MPI_Finalize, that number may stand for a socket to a server, or for a pair that the rank has made.
  const SystemCall::Server server = call.unix_server();
  const auto is_its_own = [&](const ProcessEntry& process) {
    return server.process == 0 ? process.parent == program.id : process.id == server.process;
  };
  return server.path.empty() && !any_in(unit.processes, is_its_own);
}

Activity activity_of(const Unit& unit, bool has_used_cpu) {
  const ProcessEntry& first = unit.processes.front();
  if (first.is_held_by_debugger) return Activity::in_debugger;
  if (awaits_launcher(unit)) return Activity::awaiting_launcher;
  return has_used_cpu || first.is_runnable ? Activity::running : Activity::sleeping;
}

// It is no fault that a wrapper, a runtime's helper or a child waits, unless the program waits for a child.
// A helper that sleeps, or awaits a server, may yet open the other end of the program's FIFO.
void add_waits(const Unit& unit, const std::vector<Wait>& waits, Member& member) {
  const Sleep::On on = sleep_of(unit.processes.front()).on;
  const bool awaits_child = member.activity != Activity::running &&
                            (on == Sleep::On::child || on == Sleep::On::reading || on == Sleep::On::writing);
  for (const ProcessEntry& process : unit.processes) {
    const bool awaits_partner = std::ranges::count(member.waits, Awaited::fifo, &Wait::what) > 0;
    // As in a pool, whose results one of the program's threads collects.
    const bool is_a_worker = on == Sleep::On::futex && process.parent == unit.member.id;
    for (const Wait& wait : waits) {
      const bool counts = awaits_child || &process == &unit.processes.front() ||
                          ((awaits_partner || is_a_worker) && !is_sign_of_fault(wait));
      if (wait.id == process.id && counts && member.waits.size() < most_waits_of_member)
        member.waits.push_back(wait);
    }
  }
}

// A script's background commands are in the launcher's process group.
bool is_script_at_work_beside(pid_t launcher_id) {
  const auto launcher = read_process(launcher_id);
  if (!launcher) return false;
  const std::vector<ProcessEntry> all = list_processes();
  // Left out are the launcher's own, those that have started it, and ours.
  std::set<pid_t> others;
  for (const ProcessEntry& process : all)
    if (one_of(process.name, {"clustercheck", bystander_name})) others.insert(process.id);
  for (const ProcessEntry& member : families_of({*launcher}, all)) others.insert(member.id);
  for (auto above = launcher; above; above = read_process(above->parent)) others.insert(above->id);
  return any_in(all, [&](const ProcessEntry& process) {
    using On = Sleep::On;
    if (process.group != launcher->group || process.has_ended || others.contains(process.id)) return false;
    const Sleep sleep = sleep_of(process);
    return !sleep.is_long() &&
           has(std::array{On::nothing, On::timer, On::socket, On::events, On::file_system}, sleep.on);
  });
}

class Looks {
 public:
  Looks(const Census& census, const Identity& identity)
      : units_(census.units), task_count_variable_(identity.names.task_count), meter_(census) {
    sight_.ended_logins = census.ended_logins;
    for (const Unit& unit : units_) first_looks_.push_back(first_look_at(unit));
  }

  Sight finish(Millis between_looks) {
    const auto end = Clock::now() + between_looks;
    const std::vector<Wait> waits = find_waits(process_ids(), between_looks);
    std::this_thread::sleep_until(end);
    const TrafficMeter::Reading reading = meter_.read();
    for (std::size_t index = 0; index < units_.size(); ++index) {
      Member& member = sight_.members.emplace_back(units_[index].member);
      member.sends = reading.senders.contains(member.id);
      measure(units_[index], first_looks_[index], between_looks, member);
      add_waits(units_[index], waits, member);
      follow_wait(first_looks_[index], member);
      if (member.part == Part::rank) note_size(units_[index]);
    }
    sight_.peers = reading.peers;
    sight_.traffic = reading.traffic;
    sight_.listening_ports = listening_ports();
    sight_.ports = ports_of_parents();
    sight_.reachable_cpus = count_reachable_cpus();
    return sight_;
  }

 private:
  std::vector<pid_t> process_ids() const {
    std::vector<pid_t> ids;
    for (const Unit& unit : units_)
      for (const ProcessEntry& process : unit.processes) ids.push_back(process.id);
    return ids;
  }

  void measure(const Unit& unit, const FirstLook& first, Millis time, Member& member) {
    // A tenth of one CPU. The idle threads of an MPI library take far less.
    const std::int64_t busy_ticks = time.count() * sysconf(_SC_CLK_TCK) / 10'000;
    const std::int64_t ticks = cpu_time_of(unit) - first.cpu_time;
    const Written written = written_by(unit);
    member.activity = activity_of(unit, ticks > 0);
    member.is_busy = ticks > busy_ticks;
    member.writes = written.shows_work_since(first.written, time);
    member.stores = written.stored > first.written.stored;
    member.is_in_background = unit.processes.front().is_in_background;
    if (member.part == Part::rank) count_busy_threads(first, member);
    if (member.activity == Activity::sleeping && !sight_.hides_waits)
      sight_.hides_waits = is_wait_hidden(unit.processes.front());
  }

  // A launcher or a script is followed only to the holder of a lock.
  void follow_wait(const FirstLook& first, Member& member) {
    const bool awaits_lock = std::ranges::count(member.waits, Awaited::lock, &Wait::what) > 0;
    const auto process = member.part == Part::rank || awaits_lock ? read_process(member.id) : std::nullopt;
    if (!process || process->is_held_by_debugger) return;
    const Sleep sleep = sleep_of(*process);
    member.times_asleep = times_asleep(*process);
    if (sleep.on == Sleep::On::nothing || member.times_asleep != first.times_asleep) return;
    member.chain = follower().follow(*process, sleep);
    member.awaits_outsiders_lock =
        awaits_lock && (member.chain.outlook == Outlook::never || member.chain.root().is_long());
  }

  WaitFollower& follower() {
    if (follower_) return *follower_;
    std::set<pid_t> ranks;
    std::set<pid_t> relays;
    for (const Unit& unit : units_)
      if (unit.member.part != Part::script)
        (unit.member.part == Part::rank ? ranks : relays).insert(unit.member.id);
    return follower_.emplace(ranks, relays);
  }

  void note_size(const Unit& rank) {
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", task_count_variable_.c_str()})
      if (const auto size = to_integer(value_of(rank.variables, name)); size > 0 && size <= most_ranks) {
        sight_.announced_size = std::max(sight_.announced_size, static_cast<int>(*size));
        return;
      }
  }

  std::vector<int> listening_ports() const {
    std::set<std::string> inodes;
    for (const pid_t id : process_ids()) inodes.merge(socket_inodes_of(id));
    std::vector<int> ports;
    for (const SocketEntry& socket : tcp_sockets())
      if (socket.is_listening && inodes.contains(socket.inode)) ports.push_back(socket.local_port);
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
  TrafficMeter meter_;
  std::optional<WaitFollower> follower_;
  Sight sight_;
};

}  // namespace

Sight look_at_job(const LookQuestion& question, OperationContext& /*context*/) {
  const Census census = find_members(question.identity);
  if (census.units.empty()) return {};
  Sight sight = Looks(census, question.identity).finish(Millis(question.pause_ms));
  sight.has_script_at_work =
      question.identity.is_head && is_script_at_work_beside(question.identity.job.process);
  return sight;
}

}  // namespace cc::checks::hung
