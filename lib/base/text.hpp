// Formatting, splitting and quoting.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cc {

using Strings = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// The map's value for a key, or "".
const std::string& value_of(const Variables& variables, std::string_view name);

std::string format_packed(fmt::string_view pattern, fmt::format_args args);

template <class Pattern>
fmt::string_view text_of_pattern(const Pattern& pattern) {
#if FMT_VERSION >= 100000
  return pattern.get();
#else
  return pattern;
#endif
}

// fmt::format, with the formatting engine compiled once instead of in every file.
template <class... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return format_packed(text_of_pattern(pattern), fmt::make_format_args(args...));
}

// A problem that ends the run or one operation. The message is one line, for the user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<const Args&...> pattern, const Args&... args)
      : std::runtime_error(format_packed(text_of_pattern(pattern), fmt::make_format_args(args...))) {}
};

template <class Range, class Item>
bool has(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}
inline bool one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return has(words, word);
}
template <class Range, class Predicate>
bool any_in(const Range& range, Predicate holds) {
  return std::any_of(std::begin(range), std::end(range), holds);
}
template <class Range, class Predicate>
bool all_in(const Range& range, Predicate holds) {
  return std::all_of(std::begin(range), std::end(range), holds);
}
// The items for which the predicate does not hold.
template <class Item, class Predicate>
std::vector<Item> without(std::vector<Item> items, Predicate is_unwanted) {
  std::erase_if(items, is_unwanted);
  return items;
}
template <class Item>
void add_once(std::vector<Item>& items, const std::type_identity_t<Item>& item) {
  if (!has(items, item)) items.push_back(item);
}
template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}
template <class Item>
void sort_unique(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

inline bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}
inline bool contains_any(std::string_view whole, std::initializer_list<std::string_view> parts) {
  return any_in(parts, [&](std::string_view part) { return contains(whole, part); });
}
inline bool starts_with_any(std::string_view whole, std::initializer_list<std::string_view> starts) {
  return any_in(starts, [&](std::string_view start) { return whole.starts_with(start); });
}
// Like find and contains_any, and much faster on megabytes, such as a program's bytes.
std::size_t find_text(std::string_view whole, std::string_view part);
inline bool has_any_text(std::string_view whole, std::initializer_list<std::string_view> parts) {
  return any_in(parts, [&](std::string_view part) { return find_text(whole, part) != whole.npos; });
}
std::string_view trim(std::string_view value);
std::string lower(std::string_view value);
// Splits at any of the separators and drops empty pieces.
Strings split(std::string_view value, std::string_view separators = " \t\r\n");
std::string join(const Strings& pieces, std::string_view separator);
// What precedes the first `mark`, or everything.
std::string before(std::string_view value, std::string_view mark);
// What follows the first `mark`, or nothing.
std::string after(std::string_view value, std::string_view mark);
std::string replace_all(std::string_view value, std::string_view old, std::string_view replacement);
std::string base_name(std::string_view path);
std::string dir_name(std::string_view path);
// The whole string as a decimal number.
std::optional<std::int64_t> to_integer(std::string_view value);
bool is_digit(char c);
// Compares versions by their numbers, so that 4.1.10 is later than 4.1.9. A missing number counts as 0.
bool is_older(std::string_view version, std::string_view other);

// How many letters must be added, removed, changed or swapped with the next to turn one word into the other.
std::size_t distance_between(std::string_view one, std::string_view other);

// "1 host", "2 hosts".
std::string count_of(std::size_t count, std::string_view noun);
std::string size_text(std::int64_t bytes);
std::string shorten(std::string_view value, std::size_t limit);
// One line of valid UTF-8: control characters and stray bytes become \xNN.
std::string printable(std::string_view value);
// Quotes a word for sh, bash, zsh and csh alike.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);

}  // namespace cc
