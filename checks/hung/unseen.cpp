// The parts of the job that could not be looked at.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

void note_closed_processes(const JobView& view, Strings& unseen) {
  Alike closed;
  for (const Seen& seen : view.members)
    if (seen.member.is_closed) closed.push_back(&seen);
  if (closed.empty()) return;
  unseen.push_back(
      text("The kernel shows nothing of {} on {}, as with a program that is setuid or may not be read.",
           closed.front()->member.name, view.cluster.names(hosts_of(closed))));
}

void note_hidden_waits(const JobView& view, Strings& unseen) {
  HostIds hosts;
  for (const auto& [host, sight] : view.sights)
    if (sight->hides_waits) hosts.push_back(host);
  if (hosts.empty()) return;
  unseen.push_back(
      text("The kernel of {} does not show where a process sleeps, so a wait for a FIFO, a lock or a file "
           "system would not be seen there.",
           view.cluster.names(hosts)));
}

// A host that was not reached is reported by itself.
void note_absent_ranks(const JobView& view, Strings& unseen) {
  const int absent = view.expected_ranks() - view.ranks;
  const bool may_be_starting = view.ranks == 0 && view.job.step.empty();
  if (may_be_starting || absent <= 0 || !view.sees_all_hosts()) return;
  unseen.push_back(
      text("The job has {}, and {} of them could not be found. They may have ended, or not have started yet.",
           count_of(view.expected_ranks(), "rank"), absent));
}

const char* advice_on(const std::string& obstacle) {
  if (contains(obstacle, "perf_event_open"))
    return " A stop by ptrace could disturb it. See sysctl kernel.perf_event_paranoid, which must be at most "
           "2.";
  return contains(obstacle, "ptrace") ? " See sysctl kernel.yama.ptrace_scope." : "";
}

void note_missing_stacks(const JobView& view, Strings& unseen) {
  constexpr std::size_t most_obstacles = 3;
  std::map<std::string, Alike> by_obstacle;
  for (const Seen& seen : view.members) {
    if (seen.stack == nullptr || seen.stack->obstacle.empty()) continue;
    const bool has_room = by_obstacle.size() < most_obstacles || by_obstacle.contains(seen.stack->obstacle);
    by_obstacle[has_room ? seen.stack->obstacle : "there are further reasons"].push_back(&seen);
  }
  for (const auto& [obstacle, group] : by_obstacle)
    unseen.push_back(text("There is no stack of {} on {}: {}.{}", subject_of(group),
                          view.cluster.names(hosts_of(group)), obstacle, advice_on(obstacle)));
}

}  // namespace

Strings unseen_in(const JobView& view, bool is_explained) {
  Strings unseen;
  note_closed_processes(view, unseen);
  note_hidden_waits(view, unseen);
  if (!is_explained) note_absent_ranks(view, unseen);
  note_missing_stacks(view, unseen);
  return unseen;
}

}  // namespace cc::checks::hung
