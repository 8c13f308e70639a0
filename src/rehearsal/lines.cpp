#include "rehearsal/lines.hpp"

#include <sstream>

namespace cc::rehearsal {

// A plain assignment would change $_, and a for loop does not. A function that a sourced file defines counts
// as the site's, so that a failure in `module` or `conda` is put down to the line that calls it.
std::string with_line_marks(const std::string& script) {
  const char* trap =
      R"(export @=0; set -T; trap 'if [[ ${BASH_SOURCE-} == "$0" ]]; )"
      R"(then for @ in "$LINENO:$LINENO:$0"; do [[ 1 ]]; done; elif [[ ${FUNCNAME-} == source ]]; )"
      R"(then for @ in "${@%%:*}:$LINENO:$BASH_SOURCE"; do [[ 1 ]]; done; )"
      R"(else for @ in "${@%+}+"; do [[ 1 ]]; done; fi' DEBUG; )";
  return replace_all(trap, "@", line_variable) + script;
}

Source::Source(std::string shown_name, const std::string& content, int number)
    : name_(std::move(shown_name)), number_(number) {
  std::istringstream stream(content);
  for (std::string line; std::getline(stream, line);)
    lines_.push_back(line.substr(std::min(line.find_first_not_of(" \t"), line.size())));
}

Place Source::at(int line) const {
  if (line < 1 || line > std::ssize(lines_)) return {name_, 0, "", number_};
  while (line > 1 && lines_[line - 2].ends_with("\\")) --line;
  Place place{name_, line, "", number_};
  auto next = lines_.begin() + line - 1;
  for (bool goes_on = true; goes_on && next != lines_.end(); ++next) {
    goes_on = next->ends_with("\\");
    place.source += next->substr(0, next->size() - (goes_on ? 1 : 0));
  }
  place.source = std::string(trim(place.source));
  return place;
}

std::optional<Place> Source::search(const Strings& words) {
  constexpr std::size_t most_words = 32, weight_of_command = 3;
  std::size_t best = 0, best_score = 0;
  for (std::size_t step = 1; step <= lines_.size(); ++step) {
    const std::size_t index = (last_found_ + step) % lines_.size();
    if (lines_[index].starts_with("#")) continue;
    const Strings parts = split(lines_[index], " \t\"'`,;()[]");
    std::size_t score = 0;
    for (std::size_t at = 0; at < std::min(words.size(), most_words); ++at)
      if (has(parts, words[at]) || has(parts, base_name(words[at]))) score += at == 0 ? weight_of_command : 1;
    if (score > best_score) std::tie(best, best_score) = std::pair{index, score};
  }
  if (best_score == 0) return std::nullopt;
  last_found_ = best;
  return at(static_cast<int>(best) + 1);
}

}  // namespace cc::rehearsal
