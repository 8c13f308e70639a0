// Host ranges, as Slurm writes them.
//
//   list  = name { ("," | blank) name }
//   name  = { text | "[" range { "," range } "]" }
//   range = digits [ "-" digits ]        the lower bound sets the padding
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// A position in Job::hosts.
using HostId = int;
using HostIds = std::vector<HostId>;
constexpr HostId head_id = 0;

constexpr std::size_t most_hosts = 100'000;
// The limit for all the lists of one launch line, one command line or one configuration together.
constexpr std::size_t most_host_mentions = 10 * most_hosts;

constexpr int most_slots = 16384;

// Throws Error unless the word is a number from `lowest` to most_slots.
int parse_slot_count(std::string_view word, int lowest);

// Splits a list at the commas and blanks outside brackets.
Strings split_host_list(std::string_view list);
// Keeps order and duplicates. Throws Error for bad syntax and past most_hosts.
Strings expand_hosts(std::string_view list);
// Expands several lists in a row, which may have most_host_mentions names together.
Strings expand_host_lists(const Strings& lists);

enum class Folding {
  anywhere,      // node[1-3].example
  trailing_only  // as Slurm before 23.11 reads it
};
// A sorted list without duplicates that expands to the same names.
std::string fold_hosts(const Strings& names, Folding folding = Folding::anywhere);
// Folds names for a message. Past `width` characters the rest is counted, as in "node[1,3] and 40 more".
std::string fold_briefly(const Strings& names, std::size_t width = 60);

}  // namespace cc
