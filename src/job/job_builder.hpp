// From the options and this machine to a Job.
#pragma once

#include "config/options.hpp"

namespace cc {

// Throws Error for bad usage or unreadable input.
Job build_job(const Options& options);

}  // namespace cc
