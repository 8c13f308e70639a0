// What a run was asked to look at besides its hosts, so that --state resolves nothing that a later run left
// out.
#pragma once

#include "config/options.hpp"
#include "model/snapshot.hpp"
#include "report/state.hpp"

namespace cc {

// The first that covers a finding is the one that it answers.
std::vector<ExtraRequest> requests_of(const Options& options, const Snapshot& snapshot);

}  // namespace cc
