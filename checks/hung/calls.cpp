// With --stacks: ranks that all wait for each other, in calls that do not match.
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

// A very long transfer through shared memory or RDMA looks just like a wait. It takes two ranks in calls
// that fit each other. A barrier carries no data, and neither does MPI_Finalize.
bool may_be_a_long_transfer(const std::map<std::string, Alike>& by_call) {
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

// Of two groups of one size, the odd one is that which stays away from the other's collective call.
std::pair<std::size_t, bool> usualness_of(const Alike& group) {
  return {group.size(), !is_point_to_point(group.front()->stack->call)};
}

// The oddest first.
std::vector<Alike> groups_by_usualness(const std::map<std::string, Alike>& by_call) {
  std::vector<Alike> groups;
  for (const auto& [call, group] : by_call) groups.push_back(group);
  std::ranges::stable_sort(groups, {}, usualness_of);
  return groups;
}

std::string sentence_about_call(const JobView& view, const Alike& group) {
  Stack shared = *group.front()->stack;
  if (any_in(group, [&](const Seen* seen) { return seen->stack->function != shared.function; }))
    shared.function = "";
  return sentence_about(view, group, predicate_of_stack(shared));
}

}  // namespace

bool all_ranks_await_others(const JobView& view) {
  return view.ranks > 0 && !view.shows_progress() && all_in(view.members, [](const Seen& seen) {
           return !seen.is_rank() ||
                  (seen.stack != nullptr && seen.stack->is_still && awaits_other_ranks(seen.stack->call));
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
  const std::string& any_call = by_call.begin()->first;
  const bool calls_differ = by_call.size() > 1 || is_point_to_point(any_call);
  if (!calls_differ || may_be_a_long_transfer(by_call) || are_at_two_steps(by_call)) return;

  const std::vector<Alike> groups = groups_by_usualness(by_call);
  Finding& finding =
      findings.add("hung.deadlock", Severity::error, {}, sentence_about_call(view, groups.front()));
  const Alike& usual = groups.back();
  if (groups.size() == 1) finding.message += ", and no rank is left to answer";
  if (groups.size() > 1)
    finding.message +=
        text(", while {} {}", subject_of(usual), predicate_for(usual, "is in " + usual.front()->stack->call));
  const bool has_odd_ones =
      groups.size() > 1 && usualness_of(groups[groups.size() - 2]) < usualness_of(usual);
  for (std::size_t index = 0; index + 1 < groups.size(); ++index) {
    if (has_odd_ones) append(finding.hosts, hosts_of(groups[index]));
    if (index > 0 && index <= most_further_calls)
      finding.detail("also", sentence_about_call(view, groups[index]));
  }
  sort_unique(finding.hosts);
  finding.evidence("every rank waits for another, and none left its call while it was sampled");
  finding.fix = "look in your program for why these ranks make other calls than their partners expect";
  if (any_in(view.members, [](const Seen& seen) { return seen.is_rank() && seen.stack->uses_gpu; }))
    finding.lower_to_warning("the ranks use a GPU, whose work cannot be seen, and may yet end the wait");
  finding.spared.all = true;
  finding.links.is_symptom = true;
  finding.trial.bearing = Bearing::cause;
}

}  // namespace cc::checks::hung
