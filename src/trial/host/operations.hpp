// What a probe does for a trial.
#pragma once

#include "clustercheck/operation.hpp"

namespace cc::trial {

Implementations operations();

}  // namespace cc::trial
