#include "fabric/facts.hpp"
#include "lib/base/gpus.hpp"

namespace cc::checks::fabric {

Devices devices_in(const Root& root) {
  Devices devices;
  for (const auto& adapter : root.glob("/sys/class/infiniband/*"))
    for (const auto& port : root.glob(adapter + "/ports/*"))
      devices.ports.push_back({base_name(adapter) + ":" + base_name(port),
                               after(root.line(port + "/state"), ": "), root.line(port + "/rate"),
                               root.line(port + "/link_layer"), root.line(adapter + "/fw_ver")});
  const Gpus gpus = gpus_in(root);
  devices.gpus = gpus.models;
  devices.gpu_driver = gpus.driver;
  for (const auto& device : root.glob("/sys/class/net/*")) {
    if (base_name(device) == "lo" || root.line(device + "/carrier") != "1") continue;
    const auto speed = to_integer(root.line(device + "/speed")).value_or(0);
    devices.links.push_back({base_name(device), speed > 0 && speed < 1 << 30 ? static_cast<int>(speed) : 0,
                             root.exists(device + "/device")});
  }
  return devices;
}

Implementations operations() {
  return {implement(read_devices,
                    [](const RootArguments& where, auto&) { return devices_in(Root(where.root)); })};
}

}  // namespace cc::checks::fabric
