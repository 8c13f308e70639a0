// The calls for signals, sleeps, CPUs, connections and complaints.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "rehearsal/calls.hpp"

namespace cc::rehearsal {
namespace {

template <class Plain>
Plain read_plain(const Call& call, Word address) {
  Plain value{};
  std::memcpy(&value, call.tracee.read(address, sizeof value).data(), sizeof value);
  return value;
}

// The supervisor sends the signal itself, one process at a time, and only to those that it traces.
Answer signal_processes(Call& call) {
  const pid_t target = call.number_at(0);
  std::vector<pid_t> chosen;
  if (target > 0) chosen.push_back(target);
  for (const auto& [id, actor] : call.jail.actors)
    if (target <= 0 && target != -1 && -getpgid(id) == (target == 0 ? -getpgid(call.actor.id) : target))
      chosen.push_back(id);
  std::erase_if(chosen, [](pid_t id) { return !is_in_jail(id); });
  for (const pid_t id : chosen) kill(id, call.number_at(1));
  if (!chosen.empty()) return answer::Result{};
  if (target < -1 || (target > 0 && !Root().exists(text("/proc/{}", target)))) return failure(ESRCH);
  call.jail.witness.note_departure("a signal was not sent");
  return answer::Result{};
}

Answer signal_thread(Call& call) {
  if (!is_in_jail(call.number_at(1))) return failure(ESRCH);
  return failure(syscall(SYS_tgkill, call.number_at(0), call.number_at(1), call.number_at(2)) == 0 ? 0
                                                                                                   : errno);
}

// Whether a process runs that is not just waiting for this one.
bool has_company(const Call& call) {
  std::size_t line = 0;
  for (pid_t id = call.actor.id; call.jail.actors.contains(id) && line < call.jail.actors.size(); ++line)
    id = call.jail.actors.at(id).parent;
  return line < call.jail.actors.size();
}

// Short sleeps are how libraries wait for each other, so they are slept.
Answer sleep_or_skip(Call& call) {
  constexpr long shortest_skipped_ns = 100'000'000;
  auto span = read_plain<timespec>(call, call.arguments[2]);
  if (timespec now{}; (call.number_at(1) & TIMER_ABSTIME) != 0 && clock_gettime(call.number_at(0), &now) == 0)
    span = {span.tv_sec - now.tv_sec, span.tv_nsec - now.tv_nsec};
  const bool is_short = span.tv_sec < 2 && span.tv_sec * 1'000'000'000 + span.tv_nsec < shortest_skipped_ns;
  if (is_short || !call.jail.witness.may_skip_sleep()) return answer::AsItIs{};
  if (has_company(call)) call.jail.witness.note_departure("a sleep was skipped while other commands ran");
  return answer::Result{};
}

// A process that asks for its CPUs means to count or use them, so it gets them all back.
Answer release_to_all_cpus(Call& call) {
  sched_setaffinity(call.thread, sizeof call.jail.all_cpus, &call.jail.all_cpus);
  return answer::AsItIs{};
}

// The C library tries the daemons for users and for the log in passing, and does without them.
Answer refuse_connection(Call& call) {
  const std::string address =
      call.tracee.read(call.arguments[1], std::min<Word>(call.number_at(2), sizeof(sockaddr_un)));
  if (contains_any(address, {"/nscd/", "/sss/", "/userdb/", "/nslcd/", "/dev/log"})) return failure(ENOENT);
  call.jail.witness.note_departure("a connection was refused");
  return failure(ENETUNREACH);
}

Answer overhear(Call& call, Word address, Word size) {
  constexpr Word longest = 16U << 10U;
  if (Root().link_target(text("/proc/{}/fd/{}", call.thread, call.number_at(0))) != "/dev/null")
    call.jail.witness.hear(call.actor, call.tracee.read(address, std::min(size, longest)));
  return answer::AsItIs{};
}

Answer overhear_write(Call& call) { return overhear(call, call.arguments[1], call.arguments[2]); }

Answer overhear_pieces(Call& call) {
  constexpr int most_pieces = 16;
  for (int index = 0; index < std::min(call.number_at(2), most_pieces); ++index) {
    const auto piece = read_plain<iovec>(call, call.arguments[1] + index * sizeof(iovec));
    overhear(call, reinterpret_cast<Word>(piece.iov_base), piece.iov_len);
  }
  return answer::AsItIs{};
}

}  // namespace

std::vector<HandledCall> process_calls() {
  return {{"execve", execute_program, ".012"}, {"kill", signal_processes},
          {"tgkill", signal_thread},           {"clock_nanosleep", sleep_or_skip},
          {"nanosleep", sleep_or_skip, "--0"}, {"sched_getaffinity", release_to_all_cpus},
          {"connect", refuse_connection},      {"write", overhear_write},
          {"writev", overhear_pieces}};
}

}  // namespace cc::rehearsal
