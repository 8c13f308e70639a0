// The suspects that hosts have by themselves. Both functions ask the hosts, and may throw InquiryOver.
#pragma once

#include "trial/experiments/laboratory.hpp"

namespace cc {

// What the culprits have other than the good host. They borrow the libraries that they would need to try.
std::vector<Suspect> differences_from(HostId good, const HostIds& culprits, Laboratory& laboratory);
// The parameters in all hosts' files, and the MPI's variables that their logins set.
std::vector<Suspect> settings_on_hosts(Laboratory& laboratory);

}  // namespace cc
