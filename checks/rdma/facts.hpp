#pragma once

#include "lib/verbs/verbs.hpp"

namespace cc::checks::rdma {

inline constexpr verbs::Operations steps{{"rdma.adapters"}, {"rdma.open"}, {"rdma.send"}};

}  // namespace cc::checks::rdma
