#include "lib/base/text.hpp"

#include <charconv>
#include <cstring>
#include <numeric>
#include <utility>

namespace cc {
namespace {

// Length of the displayable UTF-8 character that starts `rest`, or 0.
std::size_t displayable_length(std::string_view rest) {
  const auto lead = static_cast<unsigned char>(rest[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || rest.size() < length) return 0;
  std::uint32_t point = lead & (0xffU >> (length + 1));
  for (const char c : rest.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
    point = point << 6U | (c & 0x3fU);
  }
  const std::uint32_t smallest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool invalid = point < smallest || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff) ||
                       point == 0xfffe || point == 0xffff;
  const bool reorders_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return invalid || reorders_text ? 0 : length;
}

}  // namespace

std::size_t find_text(std::string_view whole, std::string_view part) {
  const void* found = whole.empty() ? nullptr : memmem(whole.data(), whole.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - whole.data());
}

std::string_view trim(std::string_view value) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = value.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return value.substr(first, value.find_last_not_of(blanks) - first + 1);
}

std::string lower(std::string_view value) {
  std::string result(value);
  for (char& c : result)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return result;
}

Strings split(std::string_view value, std::string_view separators) {
  Strings pieces;
  for (auto start = value.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = value.find_first_of(separators, start);
    pieces.emplace_back(value.substr(start, end - start));
    start = value.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const auto& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::string before(std::string_view value, std::string_view mark) {
  return std::string(value.substr(0, value.find(mark)));
}

std::string after(std::string_view value, std::string_view mark) {
  const auto at = value.find(mark);
  return at == std::string_view::npos ? "" : std::string(value.substr(at + mark.size()));
}

std::string replace_all(std::string_view value, std::string_view old, std::string_view replacement) {
  std::string result;
  for (auto at = value.find(old); at != std::string_view::npos && !old.empty(); at = value.find(old)) {
    result.append(value.substr(0, at)).append(replacement);
    value.remove_prefix(at + old.size());
  }
  return result.append(value);
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string dir_name(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return slash == 0 ? "/" : std::string(path.substr(0, slash));
}

std::optional<std::int64_t> to_integer(std::string_view value) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  if (error != std::errc() || end != value.data() + value.size()) return std::nullopt;
  return number;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_older(std::string_view version, std::string_view other) {
  const auto numbers_of = [](std::string_view written) {
    std::vector<std::int64_t> numbers;
    for (const auto& part : split(written, ".-"))
      numbers.push_back(to_integer(part.substr(0, part.find_first_not_of("0123456789"))).value_or(0));
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    return numbers;
  };
  return numbers_of(version) < numbers_of(other);
}

std::size_t distance_between(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  for (std::size_t line = 1; line <= one.size(); ++line) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = line;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t by_change = above[at - 1] + (one[line - 1] == other[at - 1] ? 0 : 1);
      row[at] = std::min({above[at] + 1, row[at - 1] + 1, by_change});
      if (line > 1 && at > 1 && one[line - 1] == other[at - 2] && one[line - 2] == other[at - 1])
        row[at] = std::min(row[at], two_above[at - 2] + 1);
    }
  }
  return row.back();
}

std::string count_of(std::size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"bytes", "KiB", "MiB", "GiB"}) {
    if (amount < 1024) return text("{:.4g} {}", amount, unit);
    amount /= 1024;
  }
  return text("{:.4g} TiB", amount);
}

std::string shorten(std::string_view value, std::size_t limit) {
  if (value.size() <= limit) return std::string(value);
  while (limit > 0 && (value[limit] & 0xc0) == 0x80) --limit;
  return std::string(value.substr(0, limit)) + "...";
}

std::string printable(std::string_view value) {
  std::string result;
  while (!value.empty()) {
    const std::size_t length = displayable_length(value);
    if (length > 0)
      result += value.substr(0, length);
    else
      result += text("\\x{:02x}", static_cast<unsigned>(static_cast<unsigned char>(value[0])));
    value.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word[0] != '=' && word.find_first_not_of(plain) == std::string_view::npos)
    return std::string(word);
  std::string result = "'";
  for (const char c : word) {
    // csh expands ! even inside single quotes.
    if (c == '\'' || c == '!')
      result += text("'\\{}'", c);
    else
      result += c;
  }
  return result + "'";
}

std::string shell_join(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

const std::string& value_of(const Variables& variables, std::string_view name) {
  static const std::string nothing;
  const auto found = variables.find(std::string(name));
  return found == variables.end() ? nothing : found->second;
}

}  // namespace cc
