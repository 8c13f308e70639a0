#include "fabric/facts.hpp"

namespace cc::checks::fabric {
namespace {

void read_gpus(const Root& root, Devices& devices) {
  for (const auto& gpu : root.glob("/proc/driver/nvidia/gpus/*"))
    devices.gpus.emplace_back(trim(before(after(root.line(gpu + "/information"), "Model:"), "\n")));
  for (const auto& word : split(before(root.line("/proc/driver/nvidia/version"), "\n")))
    if (devices.gpu_driver.empty() && is_digit(word[0]) && contains(word, ".")) devices.gpu_driver = word;
  // AMD's driver lists its cards only as DRM devices.
  for (const auto& card : root.glob("/sys/class/drm/card*")) {
    if (contains(base_name(card), "-") || root.line(card + "/device/vendor") != "0x1002") continue;
    const std::string product = root.line(card + "/device/product_name");
    devices.gpus.push_back(product.empty() ? "AMD device " + root.line(card + "/device/device") : product);
    if (devices.gpu_driver.empty()) devices.gpu_driver = root.line("/sys/module/amdgpu/version");
  }
}

}  // namespace

Devices devices_in(const Root& root) {
  Devices devices;
  for (const auto& adapter : root.glob("/sys/class/infiniband/*"))
    for (const auto& port : root.glob(adapter + "/ports/*"))
      devices.ports.push_back({base_name(adapter) + ":" + base_name(port),
                               after(root.line(port + "/state"), ": "), root.line(port + "/rate"),
                               root.line(port + "/link_layer"), root.line(adapter + "/fw_ver")});
  read_gpus(root, devices);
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
