#pragma once

#include "clustercheck/operation.hpp"
#include "clustercheck/scheduler.hpp"

namespace cc::checks::limits {

// Soft limits of the session; an empty value means unlimited.
struct Limits {
  std::optional<std::int64_t> open_files, processes, locked_bytes, stack_bytes;
  bool are_unknown = false;  // the running job has no process here
  CC_FIELDS(open_files, processes, locked_bytes, stack_bytes, are_unknown)
};

// Whose limits count. By default, those of the probe's own session.
struct Holder {
  int process = 0;
  std::string job = {};  // any process of its steps
  TaskVariables names = {};
  CC_FIELDS(process, job, names)
};

struct Configuration {
  ConfigurationLines lines;
  CC_FIELDS(lines)
};

inline constexpr Operation<Holder, Limits> read_limits{"limits.session"};
inline constexpr Operation<RootArguments, Configuration> read_configuration{"limits.configuration"};

}  // namespace cc::checks::limits
