// The RDMA adapters that sysfs lists.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

// The folders of the adapters that can carry a job's data. That leaves out those which only manage a fabric,
// such as the NVLink switches of an HGX board.
Strings data_adapters_in(const Root& root);

// The kernel's driver, such as mlx5_core, whatever name udev has given to the adapter. An adapter in software
// has none, and its own name stands in.
std::string driver_of(const Root& root, const std::string& adapter);

// The device file through which programs use the adapter, or "".
std::string verbs_file_of(const Root& root, const std::string& adapter);

// How many packets all ports have carried so far, for any process. Nothing if no port counts them.
std::optional<std::int64_t> packets_carried(const Root& root);

}  // namespace cc
