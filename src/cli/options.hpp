// Reading the command line.
#pragma once

#include "config/options.hpp"

namespace cc {

// The configuration's defaults fill in what the command line leaves open. Throws Error.
Options parse_options(const Strings& arguments, const Config& config = {});

Strings long_options();

}  // namespace cc
