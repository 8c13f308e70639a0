// A missing name that is one slip from an existing one. Programs also make new names from old ones, as run2
// beside run1 or caseB beside caseA, and those are no slips.
#include "paths/host.hpp"

namespace cc::checks::paths {
namespace {

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

// The length of the run of small letters around that position.
std::size_t letters_around(const std::string& name, std::size_t at) {
  const auto here = name.begin() + static_cast<long>(at);
  const auto first = std::find_if_not(std::make_reverse_iterator(here), name.rend(), is_small_letter).base();
  return is_small_letter(*here) ? std::find_if_not(here, name.end(), is_small_letter) - first : 0;
}

bool is_slip_for(const std::string& typed, const std::string& existing) {
  constexpr std::size_t shortest_word = 3;
  if (lower(typed) == lower(existing)) return true;
  const auto [shorter, longer] =
      std::minmax(typed, existing, [](auto& a, auto& b) { return a.size() < b.size(); });
  if (longer.size() > shorter.size() + 1 || distance_between(typed, existing) != 1) return false;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(longer, shorter).in1 - longer.begin());
  return letters_around(longer, at) >= shortest_word &&
         (longer.size() > shorter.size() || is_small_letter(shorter[at]));
}

}  // namespace

void look_for_slip(const Question& question, Sighting& sighting) {
  const std::string base = question.name.starts_with("/") ? "" : question.directory + "/";
  std::string found = question.name.starts_with("/") ? "/" : "";
  const Strings parts = split(question.name, "/");
  for (const auto& part : parts) {
    if (Root().exists(base + found + part)) {
      found += part + "/";
      continue;
    }
    const bool must_be_folder = &part != &parts.back() || question.name.ends_with("/");
    for (const auto& entry : Root().list(base + found)) {
      if (!is_slip_for(part, entry)) continue;
      if (must_be_folder && !Root().exists(text("{}{}{}/.", base, found, entry))) continue;
      sighting.misspelt = found + part;
      sighting.meant = found + entry;
      return;
    }
    return;
  }
}

}  // namespace cc::checks::paths
