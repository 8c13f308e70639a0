// A container runtime makes each mount point that is missing. In a folder of the host's that is bound into
// the container, that mount point stays afterwards.
#pragma once

#include "lib/process/containers.hpp"

namespace cc {

// Why the call, with this process's variables, could leave a mount point on this host; or "".
std::string objection_to_mount_points(const ContainerCall& call);

}  // namespace cc
