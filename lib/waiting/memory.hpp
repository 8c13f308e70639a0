// Another process's memory, as /proc shows it.
#pragma once

#include <sys/types.h>

#include "lib/base/text.hpp"

namespace cc {

struct Mapping {
  std::uint64_t start = 0, end = 0;
  bool is_shared = false, is_writable = false;
  std::string path;
};

// Takes the text of /proc/PID/maps.
std::vector<Mapping> parse_mappings(std::string_view table);
std::vector<Mapping> mappings_of(pid_t process);

// Changes when a message passes through the memory that the process shares with others. It reads only
// pages that the process has in use, so no page is made or fetched, and none of a device. Nothing if they
// cannot be read.
std::optional<std::size_t> digest_of_shared_memory(pid_t process);

}  // namespace cc
