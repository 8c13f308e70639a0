// The example of docs/writing-a-check.md. The unit tests build it; the program does not have it.
#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::ram {

struct Ram {
  std::int64_t available = 0;      // in bytes
  std::string overcommit;          // vm.overcommit_memory
  std::int64_t available_kib = 0;  // only in old snapshots
  CC_FIELDS(available, overcommit, available_kib)

  void complete() {
    if (available == 0) available = available_kib * 1024;
  }
};

inline constexpr Operation<RootArguments, Ram> read_ram{"ram.state"};

}  // namespace cc::checks::ram
