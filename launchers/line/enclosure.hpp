// Finding the program behind a container runtime, or behind the wrappers that stand before a named program.
#pragma once

#include "launchers/line/launch_line.hpp"

namespace cc {

// Where the command of a word that --program names begins: at that word, or at the interpreter before it.
// Throws Error if it is unclear which word is meant.
std::optional<std::size_t> find_named_program(const Strings& words, const Strings& named_programs);
// Whether the words start an image's runscript, which may start the real program whatever it is given.
bool has_runscript(const Strings& words);

// Fills in all that follows from `program.command`, and returns what stands before the program. `first_word`
// is the command's place in the launch line, or 0 if the command comes from a file.
Enclosure read_program(std::size_t first_word, const LaunchContext& context, Program& program);
// The same for a named program among `words`, where it is not known which words before it are the launcher's.
Enclosure read_named_program(const Strings& words, const LaunchContext& context, Program& program);
// The same for each part of a site script's line. Throws Error if a part has no named program.
void read_named_programs(const LaunchContext& context, LaunchLine& line);

// The words that follow the launcher, cut at the colons.
std::vector<Strings> words_by_program(const Launch& launch);

}  // namespace cc
