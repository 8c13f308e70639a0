// What launchers print when a rank dies.
#pragma once

#include "lib/base/codec.hpp"

namespace cc {

// Each member is empty or 0 where the launcher has not said.
struct Death {
  int signal = 0, status = 0;
  std::optional<int> rank = {};
  HostName host = {};
  bool is_out_of_memory = false;  // the scheduler says so
  CC_FIELDS(signal, status, rank, host, is_out_of_memory)
};

// The first death that the output tells of. Later ones are mostly the launcher's own doing.
std::optional<Death> death_in(std::string_view output);

// Completes "The rank ...", as in "was killed by signal 4 (illegal instruction)" or "exited with status 3".
std::string describe_death(const Death& death);

// How a whole job has ended.
struct JobEnd {
  // Whence it is known: the launcher's output, its exit status, or the signal of which it died itself.
  enum class Witness { output, status, own_signal };
  Death death;
  Witness witness = Witness::output;
  CC_FIELDS(death, witness)
};
constexpr const char* value_names(JobEnd::Witness /*witness*/) { return "output, status, own_signal"; }

// As in "rank 2 on node2 was killed by signal 9 (killed)". `host` is the name to use, or "".
std::string describe_end(const JobEnd& end, const std::string& host);

}  // namespace cc
