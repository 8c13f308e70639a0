// Which of a program's arguments may name an input. Only the words are looked at, never the disk.
#pragma once

#include "lib/base/codec.hpp"

namespace cc {

constexpr std::size_t most_candidates = 2000;

// An argument that is no option, with the option or key before it, as in "-in FILE" and "--input=FILE".
struct Argument {
  std::string key;
  FilePath word;
  CC_FIELDS(key, word)
};
std::vector<Argument> arguments_among(const Strings& words);

// The arguments that may be inputs. Only those that the line calls an input, as with -in, keep their key.
std::vector<Argument> possible_inputs(const std::string& program, const Strings& arguments);

// Those of the arguments that may name outputs, each with a slash at its end.
Strings folders_of_outputs(const std::string& program, const Strings& arguments);
// As in in.melt and data/mesh, but not 0.5s, eth0, a URL or a pattern.
bool is_like_file_name(const std::string& word);

}  // namespace cc
