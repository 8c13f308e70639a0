#include "rdma/facts.hpp"

namespace cc::checks::rdma {

Implementations operations() { return verbs::implement_all(steps); }

}  // namespace cc::checks::rdma
