// Finding the program behind a container runtime, or behind wrappers that --program allows.
#pragma once

#include "launchers/line/launch_line.hpp"

namespace cc {

// Where the command of a word that --program names begins: at that word, or at the interpreter before it.
// Throws Error if it is unclear which word is meant.
std::optional<std::size_t> find_named_program(const Strings& words, const LaunchContext& context);

// Fills in all that follows from `program.command`, and records in the launch what a trial will leave out.
// `first_word` is the command's place in the launch line, or 0 if the command comes from a file.
void read_program(Program& program, std::size_t first_word, const LaunchContext& context, Launch& launch);

// For a named program among `words`, where it is not known which of the words before it are the launcher's.
// Returns the words for the trial.
Strings enclose_in_unknown_words(const Strings& words, std::size_t number, const LaunchContext& context,
                                 Program& program);

// A sentence with the --program to add, after a blank; "" if none of the words looks like a program.
std::string advice_to_name_program(const Strings& words, const LaunchContext& context);

// Makes the trial run the line of a site's launcher script word for word, but for the named programs.
// Throws Error if a program of the line is not named, since the trial would then start it.
void try_verbatim(const LaunchContext& context, Launch& launch);

}  // namespace cc
