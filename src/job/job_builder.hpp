// From the options and this machine to a Job.
#pragma once

#include "config/options.hpp"
#include "job/draft.hpp"

namespace cc {

// Throws Error for bad usage or unreadable input.
Draft build_job(const Options& options);

}  // namespace cc
