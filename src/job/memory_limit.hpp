#pragma once

#include "clustercheck/job.hpp"

namespace cc {

// What the scheduler or this process's control group allows the job, in words; or "".
std::string memory_limit_of(const Job& job);

}  // namespace cc
