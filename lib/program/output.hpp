// Picking the lines that matter out of what a launcher or an MPI library printed.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// Whole lines from the end of a regular file, and none before the offset `start`. Nothing for any other file,
// which is not opened.
std::optional<std::string> end_of_file(const std::string& path, std::int64_t start = 0);

// Whether the last lines are taken where no line sounds like trouble.
enum class LastWords { count, do_not_count };

// The few lines of a launcher's or a rank's output that say what went wrong.
Strings decisive_lines(std::string_view output, LastWords last_words = LastWords::count);

// Lines of several ranks that differ only in their numbers are one message.
inline std::string gist_of(std::string line) {
  std::erase_if(line, is_digit);
  return line;
}

}  // namespace cc
