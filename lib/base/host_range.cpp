#include "lib/base/host_range.hpp"

#include <utility>

namespace cc {
namespace {

constexpr std::size_t most_digits = 18;
constexpr std::size_t longest_name = 300;

std::string padded(std::int64_t number, std::size_t width) { return text("{:0{}}", number, width); }

Error too_many(std::string_view list) {
  return Error("'{}' names more than {} hosts", shorten(list, 60), most_hosts);
}

Strings expand_brackets(std::string_view inside, std::string_view name) {
  Strings numbers;
  for (const auto& range : split(inside, ", ")) {
    const std::string low = before(range, "-");
    const auto first = to_integer(low);
    const auto last = contains(range, "-") ? to_integer(after(range, "-")) : first;
    if (!first || !last || *last < *first || low.size() > most_digits || range.size() > 2 * most_digits + 1)
      throw Error("'{}' in '{}' is not a range such as 01-16", shorten(range, 40), shorten(name, 60));
    if (static_cast<std::size_t>(*last - *first) + numbers.size() >= most_hosts) throw too_many(name);
    for (auto step = std::int64_t{0}; step <= *last - *first; ++step)
      numbers.push_back(padded(*first + step, low.size()));
  }
  if (numbers.empty()) throw Error("'{}' has empty brackets", shorten(name, 60));
  return numbers;
}

Strings expand_name(std::string_view name) {
  Strings names{""};
  for (std::string_view rest = name; !rest.empty();) {
    const auto open = rest.find_first_of("[]");
    if (names.back().size() + std::min(open, rest.size()) > longest_name)
      throw Error("'{}' is too long for a host name", shorten(name, 60));
    for (auto& partial : names) partial += rest.substr(0, open);
    if (open == std::string_view::npos) break;
    const auto close = rest.find_first_of("[]", open + 1);
    if (rest[open] == ']' || close == std::string_view::npos || rest[close] == '[')
      throw Error("'{}' has unbalanced brackets", shorten(name, 60));
    const Strings numbers = expand_brackets(rest.substr(open + 1, close - open - 1), name);
    if (names.size() * numbers.size() > most_hosts) throw too_many(name);
    rest.remove_prefix(close + 1);
    // Slurm's order: the last bracket varies fastest, and then the first.
    const bool last = !contains(rest, "[");
    Strings longer(names.size() * numbers.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      for (std::size_t j = 0; j < numbers.size(); ++j)
        longer[last ? i * numbers.size() + j : j * names.size() + i] = names[i] + numbers[j];
    names = std::move(longer);
  }
  return names;
}

struct DigitRun {
  std::size_t start, length;
};

std::vector<DigitRun> digit_runs(std::string_view name, Folding folding) {
  std::vector<DigitRun> runs;
  for (auto start = name.find_first_of("0123456789"); start != std::string_view::npos;) {
    const auto end = std::min(name.find_first_not_of("0123456789", start), name.size());
    if (end - start <= most_digits && (folding == Folding::anywhere || end == name.size()))
      runs.push_back({start, end - start});
    start = name.find_first_of("0123456789", end);
  }
  return runs;
}

using Frame = std::pair<std::string, std::string>;  // the text before and after a number

Frame frame_of(const std::string& name, DigitRun run) {
  return {name.substr(0, run.start), name.substr(run.start + run.length)};
}

// A stretch of folded text, and how many names it stands for.
struct Piece {
  std::string source;
  std::size_t names;
  std::string closing;  // what ends the list properly if it is cut after this piece
};

void fold_numbers(const Frame& frame, Strings numbers, std::vector<Piece>& pieces) {
  if (numbers.size() == 1) return pieces.push_back({frame.first + numbers[0] + frame.second, 1, ""});
  std::sort(numbers.begin(), numbers.end(),
            [](const auto& a, const auto& b) { return a.size() != b.size() ? a.size() < b.size() : a < b; });
  for (std::size_t first = 0, end = 0; first < numbers.size(); first = end) {
    const auto start = to_integer(numbers[first]).value_or(0);
    while (end < numbers.size() &&
           numbers[end] == padded(start + static_cast<std::int64_t>(end - first), numbers[first].size()))
      ++end;
    Piece piece{first == 0 ? frame.first + "[" : "", end - first, "]" + frame.second};
    piece.source += numbers[first] + (end - first > 1 ? "-" + numbers[end - 1] : "");
    if (end == numbers.size()) piece.source += std::exchange(piece.closing, "");
    pieces.push_back(piece);
  }
}

std::vector<Piece> fold_into_pieces(Strings names, Folding folding) {
  sort_unique(names);
  std::map<Frame, int> popularity;
  for (const auto& name : names)
    for (const auto run : digit_runs(name, folding)) ++popularity[frame_of(name, run)];
  std::map<Frame, Strings> numbers;
  for (const auto& name : names) {
    std::optional<DigitRun> best;
    for (const auto run : digit_runs(name, folding))
      if (!best || popularity[frame_of(name, run)] >= popularity[frame_of(name, *best)]) best = run;
    // A newline, which no name has, keeps a bare name apart from numbered ones with that prefix.
    if (best)
      numbers[frame_of(name, *best)].push_back(name.substr(best->start, best->length));
    else
      numbers[{name, "\n"}];
  }
  std::vector<Piece> pieces;
  for (auto& [frame, list] : numbers) {
    if (list.empty())
      pieces.push_back({frame.first, 1, ""});
    else
      fold_numbers(frame, std::move(list), pieces);
  }
  return pieces;
}

}  // namespace

Strings split_host_list(std::string_view list) {
  Strings names{""};
  bool in_brackets = false;
  for (const char c : list) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (in_brackets || !contains(", \t\r\n", {&c, 1}))
      names.back() += c;
    else if (!names.back().empty())
      names.emplace_back();
  }
  if (names.back().empty()) names.pop_back();
  return names;
}

int parse_slot_count(std::string_view word, int lowest) {
  const auto count = to_integer(word);
  if (!count || *count < lowest || *count > most_slots)
    throw Error("'{}' is not a slot count from {} to {}", shorten(word, 40), lowest, most_slots);
  return static_cast<int>(*count);
}

Strings expand_hosts(std::string_view list) {
  Strings names;
  for (const auto& name : split_host_list(list)) {
    append(names, expand_name(name));
    if (names.size() > most_hosts) throw too_many(list);
  }
  return names;
}

Strings expand_host_lists(const Strings& lists) {
  Strings names;
  for (const auto& list : lists) {
    append(names, expand_hosts(list));
    if (names.size() > most_host_mentions)
      throw Error("the lists name more than {} hosts in all", most_host_mentions);
  }
  return names;
}

std::string fold_hosts(const Strings& names, Folding folding) {
  Strings sources;
  for (const auto& piece : fold_into_pieces(names, folding)) sources.push_back(piece.source);
  return join(sources, ",");
}

std::string fold_briefly(const Strings& names, std::size_t width) {
  std::string folded;
  std::string closing;
  std::size_t unnamed = 0;
  for (const auto& piece : fold_into_pieces(names, Folding::anywhere)) {
    if (unnamed > 0 || (!folded.empty() && folded.size() + piece.source.size() > width)) {
      unnamed += piece.names;
      continue;
    }
    folded += (folded.empty() ? "" : ",") + piece.source;
    closing = piece.closing;
  }
  return unnamed == 0 ? folded : text("{}{} and {} more", folded, closing, unnamed);
}

}  // namespace cc
