#pragma once

#include "clustercheck/operation.hpp"

namespace cc::checks::fabric {

struct RdmaPort {
  std::string name;  // as in mlx5_0:1
  std::string state, rate, link_layer;
  Version firmware;
  CC_FIELDS(name, state, rate, link_layer, firmware)
};

struct Link {
  std::string device;
  int megabits = 0;  // zero if the driver does not tell
  bool physical = false;
  CC_FIELDS(device, megabits, physical)
};

struct Devices {
  std::vector<RdmaPort> ports;
  Strings gpus;  // their models
  Version gpu_driver;
  std::vector<Link> links;
  CC_FIELDS(ports, gpus, gpu_driver, links)
};

inline constexpr Operation<RootArguments, Devices> read_devices{"fabric.devices"};

// From sysfs and procfs below the root.
Devices devices_in(const Root& root);

}  // namespace cc::checks::fabric
