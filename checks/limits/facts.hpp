#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::limits {

// Soft limits of the session; an empty value means unlimited.
struct Limits {
  std::optional<std::int64_t> open_files, processes, locked_bytes, stack_bytes;
  CC_FIELDS(open_files, processes, locked_bytes, stack_bytes)
};

struct Configuration {
  ConfigurationLines lines;
  CC_FIELDS(lines)
};

inline constexpr Operation<NoArguments, Limits> read_limits{"limits.session"};
inline constexpr Operation<RootArguments, Configuration> read_configuration{"limits.configuration"};

}  // namespace cc::checks::limits
