// Shared file systems that one host lacks, and the mounts that the site expects.
#pragma once

#include "clustercheck/check.hpp"
#include "paths/facts.hpp"

namespace cc::checks::paths {

// By path, what each host has there.
using SharedPlaces = std::map<std::string, std::map<HostId, const Directory*>>;
void judge_mounts(const Cluster& cluster, const SharedPlaces& places, Findings& findings);

Tasks plan_expected_mounts(const Cluster& cluster);
std::vector<const Trait*> mount_traits();
Attributes mount_attributes(const Cluster& cluster, HostId host);

}  // namespace cc::checks::paths
