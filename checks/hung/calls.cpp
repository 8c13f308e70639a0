// With --stacks: ranks that all wait for each other.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

constexpr std::size_t most_further_calls = 3;

bool is_receive(const std::string& call) {
  return starts_with_any(call, {"MPI_Recv", "MPI_Probe", "MPI_Mprobe"});
}
bool is_send(const std::string& call) { return one_of(call, {"MPI_Send", "MPI_Ssend"}); }
bool is_point_to_point(const std::string& call) { return is_receive(call) || is_send(call); }
// Such a call may stand for either end of a transfer, or for a collective call.
bool is_two_way(const std::string& call) { return starts_with_any(call, {"MPI_Wait", "MPI_Sendrecv"}); }

// A transfer takes two ranks in calls that fit each other.
bool has_both_ends(const std::map<std::string, Alike>& by_call) {
  std::size_t senders = 0;
  std::size_t receivers = 0;
  std::size_t two_way = 0;
  for (const auto& [call, group] : by_call) {
    senders += is_send(call) ? group.size() : 0;
    receivers += is_receive(call) ? group.size() : 0;
    two_way += is_two_way(call) ? group.size() : 0;
  }
  return (senders > 0 && receivers > 0) || (two_way > 0 && senders + receivers + two_way > 1);
}

// Ranks leave a collective call at different times, and some may be waiting in the next barrier already.
bool are_at_two_steps(const std::map<std::string, Alike>& by_call) {
  const auto is_group_at_work = [](const auto& entry) {
    const auto& [call, group] = entry;
    return group.size() > 1 && !is_point_to_point(call) && !one_of(call, {"MPI_Barrier", "MPI_Finalize"});
  };
  const auto has_one_partner = [](const auto& entry) { return is_point_to_point(entry.first); };
  const auto is_alone = [](const auto& entry) { return entry.second.size() == 1; };
  return any_in(by_call, is_group_at_work) && !any_in(by_call, has_one_partner) && !any_in(by_call, is_alone);
}

// A barrier carries no data, and neither does MPI_Finalize.
bool do_calls_fit(const std::map<std::string, Alike>& by_call) {
  const std::string& call = by_call.begin()->first;
  const bool is_one_collective = by_call.size() == 1 && !is_point_to_point(call) && call != "MPI_Barrier";
  return is_one_collective || has_both_ends(by_call) || are_at_two_steps(by_call);
}

// Bytes on a connection or in shared memory would have been seen. A copy by the kernel is not, but it takes
// no longer than the ranks' memory allows.
std::string unseen_transfer(const JobView& view) {
  constexpr std::int64_t copied_while_sampled = 256 << 20, slowest_bytes_per_s = 20 << 20,
                         stray_packets_per_s = 20;
  const Standstill& standstill = view.job.standstill;
  const std::int64_t seconds = standstill.mark == view.mark() ? standstill.seconds : 0;
  for (const Seen& seen : view.members) {
    if (!seen.is_rank()) continue;
    const std::optional<Traffic>& traffic = view.cluster.facts(sample_stacks, seen.host)->traffic;
    if (!traffic) return "shared memory or RDMA";
    if (traffic->uses_rdma &&
        traffic->rdma_packets_per_s.value_or(stray_packets_per_s) >= stray_packets_per_s)
      return "RDMA";
    const bool is_large = (seen.stack->resident_bytes - copied_while_sampled) / slowest_bytes_per_s > seconds;
    if (is_large || (seen.stack->hides_shared_memory && view.ranks_by_host.at(seen.host) > 1))
      return "memory";
  }
  return "";
}

// What else could explain that all ranks stay in their calls, or "".
std::string doubt_about(const JobView& view, const std::map<std::string, Alike>& by_call) {
  for (const Seen& seen : view.members) {
    if (!seen.is_rank()) continue;
    const Stack& stack = *seen.stack;
    if (stack.uses_gpu) return "the ranks use a GPU, whose work cannot be seen, and may yet end the wait";
    if (!stack.device.empty() && do_calls_fit(by_call))
      return text("the ranks use {}, whose work cannot be seen, and may yet end the wait", stack.device);
    if (stack.thread_level == ThreadLevel::serial ? stack.threads == Threads::work : seen.has_lively_thread())
      return text("another thread of {} is awake now and then, and could yet send", subject_of({&seen}));
    if (stack.call.starts_with("MPI_File_")) return "a slow file system could explain that";
  }
  if (by_call.size() == 1 && starts_with_any(by_call.begin()->first, {"MPI_Init", "MPI_Finalize"}))
    return "a launcher that is slow could explain that";
  const std::string medium = do_calls_fit(by_call) ? unseen_transfer(view) : "";
  return medium.empty() ? "" : text("a very long transfer through {} could explain that", medium);
}

// Of two groups of one size, the odd one is that which has finished, or else that which stays away from the
// other's collective call. After an exception, Python goes straight to MPI_Finalize.
std::pair<std::size_t, int> usualness_of(const JobView& view, const Alike& group) {
  const std::string& call = group.front()->stack->call;
  if (call == "MPI_Finalize") return {view.output.tells_of_exception ? 0 : group.size(), 0};
  return {group.size(), is_point_to_point(call) ? 1 : 2};
}

// The oddest first. Ranks that are all in one kind of call may still have made it in different places.
std::vector<Alike> groups_by_usualness(const JobView& view, const std::map<std::string, Alike>& by_call) {
  std::map<std::string, Alike> by_place;
  for (const Seen* seen : by_call.begin()->second) by_place[predicate_of_stack(*seen->stack)].push_back(seen);
  std::vector<Alike> groups;
  for (const auto& [key, group] : by_call.size() == 1 ? by_place : by_call) groups.push_back(group);
  std::ranges::stable_sort(groups, {}, std::bind_front(usualness_of, std::cref(view)));
  return groups;
}

Stack shared_by(const Alike& group) {
  Stack shared = *group.front()->stack;
  if (any_in(group, [&](const Seen* seen) { return seen->stack->function != shared.function; }))
    shared.function = "";
  if (shared.function.empty() ||
      any_in(group, [&](const Seen* seen) { return seen->stack->line != shared.line; }))
    shared.line = 0;
  return shared;
}

std::string sentence_about_call(const JobView& view, const Alike& group) {
  return sentence_about(view, group, predicate_of_stack(shared_by(group)));
}

std::string fix_for(const JobView& view, const std::vector<Alike>& groups) {
  const Stack& odd = *groups.front().front()->stack;
  if (groups.size() == 1)
    return "look in your program for a message that is never sent, or has another tag, source or "
           "communicator";
  if (odd.call != "MPI_Finalize")
    return "look in your program for why these ranks make other calls than their partners expect";
  if (odd.function == python_code || view.output.tells_of_exception)
    return "look for an exception in the job's output; with python -m mpi4py SCRIPT, an exception ends all "
           "ranks";
  return "look in your program for why these ranks have finished without their partners";
}

}  // namespace

bool all_ranks_await_others(const JobView& view) {
  return view.ranks > 0 && !view.shows_progress() && all_in(view.members, [](const Seen& seen) {
           return !seen.is_rank() || (seen.stays_in_call() && seen.standing() == Standing::awaits_ranks);
         });
}

void judge_calls(const JobView& view, Findings& findings) {
  const auto has_fault = [](const Seen& seen) { return seen.fault() != nullptr; };
  // Further ranks were spawned, and others of those may be on hosts that the line does not show.
  if (view.ranks != view.expected_ranks() || !all_ranks_await_others(view) || any_in(view.members, has_fault))
    return;
  std::map<std::string, Alike> by_call;
  for (const Seen& seen : view.members)
    if (seen.is_rank()) by_call[seen.stack->call].push_back(&seen);
  if (by_call.size() == 1 && by_call.begin()->first.starts_with("MPI_Init") && !view.is_overdue()) return;

  const std::vector<Alike> groups = groups_by_usualness(view, by_call);
  Finding& finding =
      findings.add("hung.deadlock", Severity::error, {}, sentence_about_call(view, groups.front()));
  const Alike& usual = groups.back();
  if (groups.size() == 1) finding.message += ", and no rank is left to answer";
  if (groups.size() > 1)
    finding.message +=
        text(", while {} {}", subject_of(usual),
             predicate_for(usual, by_call.size() == 1 ? predicate_of_stack(shared_by(usual))
                                                      : "is in " + usual.front()->stack->call));
  const bool has_odd_ones =
      groups.size() > 1 && usualness_of(view, groups[groups.size() - 2]) < usualness_of(view, usual);
  for (std::size_t index = 0; index + 1 < groups.size(); ++index) {
    if (has_odd_ones) append(finding.hosts, hosts_of(groups[index]));
    if (index > 0 && index <= most_further_calls)
      finding.detail("also", sentence_about_call(view, groups[index]));
  }
  sort_unique(finding.hosts);
  finding.evidence("every rank waits for another, and none left its call while it was sampled");
  finding.fix = fix_for(view, groups);
  note_source(shared_by(groups.front()), finding);
  if (const std::string doubt = doubt_about(view, by_call); !doubt.empty()) finding.lower_to_warning(doubt);
  finding.spared.all = true;
  finding.links.is_symptom = true;
  finding.trial.bearing = Bearing::cause;
}

}  // namespace cc::checks::hung
