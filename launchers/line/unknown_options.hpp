// Reading past an option that the launcher's grammar lacks.
#pragma once

#include "launchers/line/launch_line.hpp"
#include "launchers/line/option_table.hpp"

namespace cc {

// The words of one program and its options, with a position in them.
struct Cursor {
  const Strings& words;
  std::size_t at, end;
  bool program_is_certain = true;

  const std::string& word() const { return words[at]; }
  const std::string& next_word() const { return words[at + 1]; }
  bool has_next_word() const { return at + 1 < end; }
  bool is_plain(std::size_t position) const { return position < end && !words[position].starts_with("-"); }
  Strings rest() const { return slice(at, end); }
  Strings slice(std::size_t first, std::size_t last) const {
    return {words.begin() + static_cast<long>(first), words.begin() + static_cast<long>(last)};
  }
};

// The option is the word before the cursor, which moves past the words that are taken for its values.
// Returns whether it is clear, even so, which word is the program.
bool skip_unknown_option(const OptionTable& options, const LaunchContext& context, Cursor& cursor);

}  // namespace cc
