// The probe: answers requests on its standard streams until they close.
#pragma once

#include "clustercheck/operation.hpp"

namespace cc {

// Those of the checks and of the trial.
Implementations probe_operations();

// The exit status, if the arguments are those with which clustercheck starts itself on a host.
std::optional<int> run_as_probe(const Strings& arguments);

// `channel` is the number by which requests address this probe. Returns the exit status.
int serve(const std::string& marker, const std::string& channel, Implementations operations);

}  // namespace cc
