// Breaking lines between words, for a terminal. With a width of 0 nothing is broken.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

constexpr std::size_t no_command = std::string::npos;

struct Margins {
  std::size_t width = 0;
  std::size_t first = 0;   // the columns that the first line already has
  std::size_t indent = 0;  // of the later lines
};

// The lines, without their margins. A word that is too long stands alone. From `command_at` on the text is a
// shell command: quoted words stay whole, and a broken line ends in a backslash, so that it can be pasted.
Strings wrap(std::string_view words, const Margins& margins, std::size_t command_at = no_command);
// The lines of `wrap` as one text, with the indents and a line end.
std::string wrapped(std::string_view words, const Margins& margins, std::size_t command_at = no_command);
// Where the command starts in a fix such as "on node2, as root: mount /home", or no_command.
std::size_t command_in(std::string_view fix);

}  // namespace cc
