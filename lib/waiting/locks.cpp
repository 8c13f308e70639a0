#include "lib/waiting/waiting.hpp"

namespace cc {

// As in "1: FLOCK ADVISORY WRITE 812 ..." for the holder, and then "1: -> FLOCK ADVISORY WRITE 813 ...".
std::optional<pid_t> holder_of_awaited_lock(std::string_view table, pid_t waiter) {
  constexpr std::size_t process_column = 4;
  std::int64_t holder = 0;
  for (const auto& line : split(table, "\n")) {
    const Strings words = split(replace_all(line, "->", ""));
    const std::int64_t process =
        words.size() > process_column ? to_integer(words[process_column]).value_or(0) : 0;
    if (!contains(line, "->"))
      holder = process;
    else if (process == waiter && holder > 0)
      return static_cast<pid_t>(holder);
  }
  return std::nullopt;
}

}  // namespace cc
