// Running the helper that samples a rank's stack, for all ranks of this host at once.
#include <unistd.h>

#include <list>

#include "hung/meters.hpp"
#include "lib/base/digest.hpp"
#include "lib/waiting/memory.hpp"

namespace cc::checks::hung {
namespace {

// Each helper costs two descriptors, and many logins may have only 1,024.
constexpr std::size_t most_ranks_of_host = 448;

constexpr std::size_t most_threads_sampled = 64;

std::int64_t bytes_moved_by(const ProcessEntry& thread) {
  const std::string file = text("task/{}/io", thread.id);
  return to_integer(thread.field(file, "rchar")).value_or(0) +
         to_integer(thread.field(file, "wchar")).value_or(0);
}

// A rank's counters, before or after the samples.
class Work {
 public:
  explicit Work(pid_t id)
      : process_(read_process(id).value_or(ProcessEntry{})), shared_memory_(digest_of_shared_memory(id)) {
    for (const ProcessEntry& thread : threads_of(id))
      if (thread.id != id)
        others_[thread.id] = {thread, sleep_of(thread).on,
                              to_integer(thread.field(text("task/{}/io", thread.id), "wchar")),
                              times_asleep(thread)};
  }

  // Unlike the CPU time, which a thread that waits for a message burns too, these change only with real work.
  bool has_moved_data_since(const Work& earlier) const {
    constexpr std::int64_t stray_faults = 64, stray_bytes = 64 << 10;
    return process_.page_faults > earlier.process_.page_faults + stray_faults ||
           bytes_moved_ > earlier.bytes_moved_ + stray_bytes || shared_memory_ != earlier.shared_memory_;
  }

  // Those that might be an MPI library's. One that waits on a futex is idle, whoever has made it.
  Strings threads_to_sample() const {
    Strings ids;
    for (const auto& [id, thread] : others_)
      if (thread.on != Sleep::On::futex && thread.on != Sleep::On::nothing &&
          ids.size() < most_threads_sampled)
        ids.push_back(std::to_string(id));
    return ids;
  }

  Threads threads_since(const Work& earlier, const std::set<pid_t>& of_libraries) const {
    Threads liveliest = Threads::idle;
    for (const auto& [id, thread] : others_) {
      const auto before = earlier.others_.find(id);
      if (before == earlier.others_.end()) return Threads::work;
      liveliest = std::max(liveliest, liveliness_of(thread, before->second, of_libraries.contains(id)));
    }
    return liveliest;
  }

  void describe(Stack& stack) const {
    stack.times_asleep = times_asleep(process_);
    stack.resident_bytes = process_.resident_pages * sysconf(_SC_PAGESIZE);
    stack.hides_shared_memory = !shared_memory_;
  }

 private:
  struct Thread {
    ProcessEntry entry;
    Sleep::On on = Sleep::On::nothing;
    std::optional<std::int64_t> written;
    std::int64_t times_asleep = 0;
  };

  static Threads liveliness_of(const Thread& now, const Thread& before, bool is_of_library) {
    constexpr std::int64_t stray_ticks = 5;
    const std::int64_t ticks = now.entry.cpu_time - before.entry.cpu_time;
    if (ticks > stray_ticks || (ticks > 0 && now.entry.is_runnable && before.entry.is_runnable))
      return Threads::work;
    if (is_of_library) return Threads::idle;
    if (now.written != before.written) return Threads::beat;
    if (now.on != before.on || now.on == Sleep::On::timer || now.times_asleep != before.times_asleep)
      return Threads::nap;
    return now.on == Sleep::On::futex ? Threads::idle : Threads::listen;
  }

  ProcessEntry process_;
  std::int64_t bytes_moved_ = bytes_moved_by(process_);
  std::optional<std::size_t> shared_memory_;
  std::map<pid_t, Thread> others_;
};

// A GPU, or a network that has no counters of its own.
std::string unseen_device_of(pid_t id) {
  for (const auto& descriptor : Root().list(text("/proc/{}/fd", id))) {
    std::string target = target_of_descriptor(id, descriptor);
    const bool is_known = starts_with_any(
        target, {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/pts/", "/dev/ptmx",
                 "/dev/tty", "/dev/shm", "/dev/infiniband/", "/dev/hfi1", "/dev/knem", "/dev/xpmem"});
    if (target.starts_with("/dev/") && !is_known) return target;
  }
  return "";
}

Command helper_for(const MemoryProgram& program, pid_t rank, const Work& work) {
  Command command{.argv = {program.path(), std::to_string(rank)}, .role = Role::own_program};
  append(command.argv, work.threads_to_sample());
  return command;
}

// The helper ends with this process.
class Sampling {
 public:
  Sampling(const MemoryProgram& program, const Member& rank)
      : rank_(rank), helper_(helper_for(program, rank.id, work_)) {
    helper_.in.close();
  }

  // Returns whether the helper has ended.
  bool read() {
    if (helper_.out && !read_some(helper_.out.get(), printed_)) helper_.out.close();
    return !helper_.out;
  }

  Stack result() {
    Stack stack = read_samples(printed_);
    stack.id = rank_.id;
    stack.device = unseen_device_of(rank_.id);
    stack.uses_gpu = starts_with_any(stack.device, {"/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/accel"});
    const Work work(rank_.id);
    work.describe(stack);
    stack.is_still &= !work.has_moved_data_since(work_);
    stack.threads = work.threads_since(work_, threads_of_libraries(printed_));
    std::string complaint;
    read_some(helper_.err.get(), complaint);
    if (printed_.empty() && !complaint.empty()) stack.obstacle = shorten(trim(complaint), 200);
    return stack;
  }

 private:
  const Member& rank_;
  Work work_{rank_.id};
  Process helper_;
  std::string printed_;
};

}  // namespace

Stacks sample_ranks(const StackQuestion& question, OperationContext& context) {
  const auto deadline = Clock::now() + context.limit * 3 / 4;
  const Census census = find_members(question.identity);
  const MemoryProgram program("clustercheck-stacks", from_base64(question.helper));
  const TrafficMeter meter(census);
  Stacks found;
  std::list<Sampling> samplings;
  for (const Unit& unit : census.units) {
    if (unit.member.part != Part::rank) continue;
    if (samplings.size() < most_ranks_of_host)
      samplings.emplace_back(program, unit.member);
    else
      found.stacks.push_back({.id = unit.member.id, .obstacle = "the host has too many ranks"});
  }
  for (bool are_done = false; !are_done && Clock::now() < deadline; usleep(10'000)) {
    are_done = true;
    for (Sampling& sampling : samplings) are_done &= sampling.read();
  }
  for (Sampling& sampling : samplings) found.stacks.push_back(sampling.result());
  found.traffic = meter.read().traffic;
  return found;
}

}  // namespace cc::checks::hung
