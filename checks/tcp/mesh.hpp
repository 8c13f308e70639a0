// Which hosts test each other.
#pragma once

#include "clustercheck/job.hpp"

namespace cc::checks::tcp {

// Distances in the list, both ways round. Every host dials the hosts at these distances, so pairs are
// tested in both directions and every host is dialled equally often. The same count gives the same
// distances, nearest first.
std::vector<std::size_t> peer_distances(std::size_t hosts, MeshMode mode);

}  // namespace cc::checks::tcp
