#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

// As in "0-1,3", and cut short if long.
std::string fold_ranks(const std::vector<int>& ranks) {
  constexpr std::size_t width = 20;
  Strings ranges;
  std::size_t next = 0;
  while (next < ranks.size() && join(ranges, ",").size() < width) {
    const std::size_t first = next++;
    while (next < ranks.size() && ranks[next] == ranks[next - 1] + 1) ++next;
    ranges.push_back(next - first == 1 ? text("{}", ranks[first])
                                       : text("{}-{}", ranks[first], ranks[next - 1]));
  }
  return join(ranges, ",") + (next == ranks.size() ? "" : text(" and {} more", ranks.size() - next));
}

std::string function_with_line(const Stack& stack) {
  const std::string function = readable_name(stack.function);
  return stack.line == 0 ? function : text("{} ({}:{})", function, base_name(stack.file), stack.line);
}

}  // namespace

HostIds hosts_of(const Alike& group) {
  HostIds hosts;
  for (const Seen* seen : group) hosts.push_back(seen->host);
  sort_unique(hosts);
  return hosts;
}

std::vector<int> ranks_of(const Alike& group) {
  std::vector<int> ranks;
  for (const Seen* seen : group)
    if (seen->is_rank()) ranks.push_back(seen->member.rank);
  sort_unique(ranks);
  return ranks;
}

std::string subject_of(const Alike& group) {
  const Member& first = group.front()->member;
  if (first.part == Part::login) return text("the {} to {}", first.name, first.destination);
  if (first.part != Part::rank) return first.name;
  return subject_of(ranks_of(group));
}

std::string subject_of(const std::vector<int>& ranks) {
  return text("rank{} {}", ranks.size() == 1 ? "" : "s", fold_ranks(ranks));
}

std::string predicate_for(const Alike& group, const std::string& predicate) {
  static const Variables plurals{{"is", "are"},       {"waits", "wait"},   {"sends", "send"},
                                 {"sleeps", "sleep"}, {"writes", "write"}, {"exchanges", "exchange"}};
  if (ranks_of(group).size() <= 1) return predicate;
  std::string words = " and " + predicate + " ";
  for (const auto& [one, many] : plurals)
    words = replace_all(words, " and " + one + " ", " and " + many + " ");
  return std::string(trim(after(words, " and ")));
}

std::string sentence_about(const JobView& view, const Alike& group, const std::string& predicate) {
  constexpr std::size_t width = 30;
  return text("{} on {} {}", subject_of(group),
              fold_briefly(view.cluster.job.names_of(hosts_of(group)), width),
              predicate_for(group, predicate));
}

std::string predicate_of_wait(const JobView& view, const Wait& wait) {
  const auto owner = view.owner_of(wait.peer);
  const std::string address = wait.peer.to_text();
  return describe_wait(wait, owner ? text("{} ({})", view.cluster.name(*owner), address) : address);
}

std::string predicate_of_stack(const Stack& stack) {
  const std::string function = function_with_line(stack);
  if (stack.call.empty())
    return function.empty() ? "is outside MPI" : text("is in {}, outside MPI", function);
  return function.empty() ? "is in " + stack.call : text("is in {}, called from {}", stack.call, function);
}

std::string place_of(const Seen& seen) {
  return seen.has_stack() && !seen.stack->function.empty() ? ", in " + function_with_line(*seen.stack) : "";
}

void note_source(const Stack& stack, Finding& finding) {
  if (stack.line == 0) return;
  finding.file = stack.file;
  finding.line = stack.line;
}

std::string describe_link(const JobView& view, const WaitChain::Link& link, HostId host) {
  return text("{} (process {} on {}) {}", link.name, link.id, view.cluster.name(host),
              describe_sleep(link.sleep));
}

void describe_chain(const JobView& view, const Seen& seen, Finding& finding) {
  const WaitChain& chain = seen.member.chain;
  for (std::size_t index = 1; index < chain.links.size(); ++index) {
    const bool is_on_head = seen.launchers_link > 0 && index >= seen.launchers_link;
    finding.detail("up to", describe_link(view, chain.links[index], is_on_head ? head_id : seen.host));
  }
  for (const Seen& other : view.members)
    if (chain.outlook == Outlook::with_rank && other.host == seen.host && other.member.id == chain.rank)
      finding.detail("up to", &other == &seen ? subject_of({&other}) + " itself"
                              : other.is_in_call()
                                  ? sentence_about(view, {&other}, predicate_of_stack(*other.stack))
                                  : sentence_about(view, {&other}, "holds it"));
}

std::string duration_text(std::int64_t seconds) {
  constexpr std::int64_t minute = 60, hour = 60 * minute;
  if (seconds < 2 * minute) return text("{} s", seconds);
  return seconds < hour ? text("{} min", seconds / minute)
                        : text("{} h {} min", seconds / hour, seconds % hour / minute);
}

}  // namespace cc::checks::hung
