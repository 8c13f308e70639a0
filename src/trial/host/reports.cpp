// Reading the lines that the stand-in and its helper append to a rank's report.
#include "trial/host/host.hpp"

namespace cc::trial {
namespace {

int small_number(std::string_view word) { return static_cast<int>(to_integer(word).value_or(0)); }

void move_peer(int peer, std::vector<int>& from, std::vector<int>& to) {
  const auto found = std::find(from.begin(), from.end(), peer);
  if (found == from.end()) return;
  from.erase(found);
  to.push_back(peer);
}

int position_among(std::vector<Surroundings>& known, const Surroundings& surroundings) {
  add_once(known, surroundings);
  return static_cast<int>(std::find(known.begin(), known.end(), surroundings) - known.begin());
}

// Whatever goes wrong in an optional call is that call's failure, not the rank's.
void read_event_of_optional_call(const std::string& word, const std::string& value, Rank& rank) {
  if (word == "slots") rank.slots = small_number(value);
  const bool has_stopped = one_of(word, {"error", "died", "crashed"});
  if (word == "refused" || has_stopped) rank.refused_calls.emplace(rank.call, shorten(value, 400));
  if (has_stopped) rank.makes_optional_calls = false;
}

void read_event(const std::string& word, const std::string& value, Rank& rank, Progress& progress) {
  if (word == "stage") rank.stage = enum_named<RankStage>(value);
  if (word == "call") rank.call = value;
  if (word == "optional") rank.makes_optional_calls = value == "begin";
  if (rank.makes_optional_calls || !rank.refused_calls.empty())
    return read_event_of_optional_call(word, value, rank);
  if (word == "entering") rank.entering = to_integer(value);
  if (word == "cpus") rank.cpus = value;
  if (word == "announced") rank.announced_size = small_number(value);
  if (word == "surroundings")
    rank.surroundings = position_among(progress.surroundings, decode<Surroundings>(Value::parse(value)));
  if (word == "world") {
    rank.number = small_number(before(value, " "));
    rank.size = small_number(after(value, " "));
  }
  if (word == "peer") rank.awaits_small.push_back(small_number(value));
  if (word == "small") move_peer(small_number(value), rank.awaits_small, rank.awaits_large);
  if (word == "small") rank.large_peers.push_back(small_number(value));
  if (word == "address")
    progress.connected.push_back(IpAddress::v4(static_cast<std::uint32_t>(to_integer(value).value_or(0))));
  if (const auto address = word == "address6" ? IpAddress::parse(value) : std::nullopt)
    progress.connected.push_back(address->mapped_v4().value_or(*address));
  if (word == "tcp") rank.tcp_bytes = to_integer(value);
  if (word == "met") {
    const int peer = small_number(value);
    move_peer(peer, has(rank.awaits_large, peer) ? rank.awaits_large : rank.awaits_small, rank.met);
  }
  if (one_of(word, {"died", "crashed"})) rank.died = true;
  if (one_of(word, {"error", "died", "crashed"}) && rank.error.empty()) {
    rank.error = shorten(value, 400);
    rank.crashed = word == "crashed";
  }
}

// A wrapper may print much before it gives up, and its last line need not sound like trouble.
Strings words_in(const std::string& output_file, bool is_wrappers) {
  constexpr std::size_t most_bytes = 1U << 16U;
  if (!is_wrappers) return decisive_lines(Root().read(output_file, most_bytes).value_or(""));
  const std::string output = Root().read(output_file).value_or("");
  const std::string end = output.substr(output.size() - std::min(output.size(), most_bytes));
  Strings words = decisive_lines(end);
  if (const Strings lines = split(end, "\n"); !lines.empty())
    for (const auto& last : decisive_lines(lines.back())) add_once(words, last);
  return words;
}

}  // namespace

Progress read_reports(const std::string& attempt_folder) {
  constexpr int most_outputs = 4;
  Progress progress;
  int outputs = 0;
  for (const auto& path : Root().glob(attempt_folder + "/rank-*")) {
    std::string report = Root().read(path).value_or("");
    // The last line may be half written, and whatever happens in MPI_Finalize does not count.
    report.resize(report.rfind('\n') + 1);
    if (contains(report, "\noptional end\n")) report = before(report, "\noptional end\n") + "\noptional end";
    Rank& rank = progress.ranks.emplace_back();
    for (const auto& line : split(report, "\n"))
      read_event(before(line, " "), after(line, " "), rank, progress);
    if (rank.stage == RankStage::done && !rank.has_failed() && rank.refused_calls.empty()) continue;
    const std::string output_file = attempt_folder + "/said-" + after(base_name(path), "-");
    if (outputs < most_outputs) rank.said = words_in(output_file, rank.entering.has_value());
    if (!rank.said.empty()) ++outputs;
  }
  return progress;
}

}  // namespace cc::trial
