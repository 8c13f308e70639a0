// What building a job produces.
#pragma once

#include "clustercheck/evidence.hpp"
#include "clustercheck/run_options.hpp"

namespace cc {

struct Draft {
  Job job;
  RunOptions options;
  HeadFacts head;
  Strings inputs;  // the host lists and other files that were read, which no output may replace
};

}  // namespace cc
