// Running the helper that samples a rank's stack, for all ranks of this host at once.
#include <unistd.h>

#include <list>

#include "hung/host.hpp"
#include "lib/base/digest.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::checks::hung {
namespace {

// Each helper costs two descriptors, and many logins may have only 1,024.
constexpr std::size_t most_ranks_of_host = 448;

// Unlike the CPU time, which a thread that waits for a message burns too, these grow only with real work.
class Work {
 public:
  explicit Work(pid_t id) : page_faults_(read_process(id).value_or(ProcessEntry{}).page_faults) {
    for (const auto& thread : Root().list(text("/proc/{}/task", id)))
      if (thread != std::to_string(id)) add_thread(text("/proc/{}/task/{}", id, thread));
  }

  bool exceeds(const Work& earlier) const {
    constexpr std::int64_t stray_faults = 64, stray_ticks = 2;
    return has_thread_with_a_task_ || earlier.has_thread_with_a_task_ ||
           page_faults_ > earlier.page_faults_ + stray_faults ||
           cpu_time_of_other_threads_ > earlier.cpu_time_of_other_threads_ + stray_ticks;
  }

 private:
  // The idle threads of MPI and OpenMP poll, or wait on a futex. Any other may yet send what is awaited.
  void add_thread(const std::string& folder) {
    constexpr std::size_t user_time = 11;
    const std::string line = Root().line(folder + "/stat");
    const Strings fields = split(line.substr(line.rfind(')') + 1));
    if (fields.size() > user_time) cpu_time_of_other_threads_ += to_integer(fields[user_time]).value_or(0);
    const std::string function = Root().line(folder + "/wchan");
    has_thread_with_a_task_ |= function != "0" && !contains_any(function, {"poll", "select", "futex"});
    has_thread_with_a_task_ |= only_lets_time_pass(function, split(Root().line(folder + "/syscall")));
  }

  // As a timed wait for a condition does, and a poll or select of no descriptors. `call` is the call's number
  // and its arguments.
  static bool only_lets_time_pass(const std::string& function, const Strings& call) {
    if (call.size() < 5) return false;
    if (contains(function, "futex")) return call[4] != "0x0";
    return !contains_any(function, {"ep_poll", "epoll"}) && call[1] == "0x0";
  }

  std::int64_t page_faults_, cpu_time_of_other_threads_ = 0;
  bool has_thread_with_a_task_ = false;
};

bool uses_gpu(pid_t id) {
  return any_in(Root().list(text("/proc/{}/fd", id)), [&](const std::string& descriptor) {
    return starts_with_any(target_of_descriptor(id, descriptor),
                           {"/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/accel"});
  });
}

// The helper ends with this process.
class Sampling {
 public:
  Sampling(const MemoryProgram& program, const Member& rank)
      : rank_(rank),
        helper_(Command{.argv = {program.path(), std::to_string(rank.id)}, .role = Role::own_program}) {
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
    stack.uses_gpu = uses_gpu(rank_.id);
    stack.is_still &= !Work(rank_.id).exceeds(work_);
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
  return found;
}

}  // namespace cc::checks::hung
