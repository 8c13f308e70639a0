#include "check_list.hpp"
#include "checks/registry.hpp"

namespace cc {

#define DECLARE_OPERATIONS(name) \
  namespace checks::name {       \
  Implementations operations();  \
  }
CC_CHECKS_WITH_OPERATIONS(DECLARE_OPERATIONS)

Implementations host_operations() {
  Implementations operations;
#define ADD(name) append(operations, checks::name::operations());
  CC_CHECKS_WITH_OPERATIONS(ADD)
  return operations;
}

}  // namespace cc
