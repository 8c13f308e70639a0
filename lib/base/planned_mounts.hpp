// What a system will mount once it runs, by its files.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

// Where fstab, systemd and autofs mount something.
Strings planned_mount_points(const Root& root);

}  // namespace cc
