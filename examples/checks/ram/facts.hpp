// The example of docs/writing-a-check.md. The unit tests build it; the program does not have it.
#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::ram {

struct Ram {
  std::int64_t available = 0;  // in bytes; facts version 1 had KiB
  std::string overcommit;      // vm.overcommit_memory
  CC_FIELDS(available, overcommit)
};

inline constexpr Operation<RootArguments, Ram> read_ram{"ram.state"};

}  // namespace cc::checks::ram
