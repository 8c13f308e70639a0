#include "hung/wording.hpp"

#include <cxxabi.h>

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
  const std::vector<int> ranks = ranks_of(group);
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

std::string readable_name(const std::string& symbol) {
  constexpr std::size_t longest = 80;
  if (!symbol.starts_with("_Z")) return shorten(symbol, longest);
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> decoded(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status), &std::free);
  if (!decoded) return shorten(symbol, longest);
  return shorten(before(replace_all(decoded.get(), "(anonymous namespace)::", ""), "("), longest);
}

std::string predicate_of_stack(const Stack& stack) {
  const std::string function = readable_name(stack.function);
  if (stack.call.empty())
    return function.empty() ? "is outside MPI" : text("is in {}, outside MPI", function);
  return function.empty() ? "is in " + stack.call : text("is in {}, called from {}", stack.call, function);
}

std::string duration_text(std::int64_t seconds) {
  constexpr std::int64_t minute = 60, hour = 60 * minute;
  if (seconds < 2 * minute) return text("{} s", seconds);
  return seconds < hour ? text("{} min", seconds / minute)
                        : text("{} h {} min", seconds / hour, seconds % hour / minute);
}

}  // namespace cc::checks::hung
