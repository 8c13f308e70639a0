#include "lib/base/gpus.hpp"

namespace cc {

Gpus gpus_in(const Root& root) {
  Gpus gpus;
  for (const auto& gpu : root.glob("/proc/driver/nvidia/gpus/*"))
    gpus.models.emplace_back(trim(before(after(root.line(gpu + "/information"), "Model:"), "\n")));
  for (const auto& word : split(before(root.line("/proc/driver/nvidia/version"), "\n")))
    if (gpus.driver.empty() && is_digit(word[0]) && contains(word, ".")) gpus.driver = word;
  // AMD's driver lists its cards only as DRM devices.
  for (const auto& card : root.glob("/sys/class/drm/card*")) {
    if (contains(base_name(card), "-") || root.line(card + "/device/vendor") != "0x1002") continue;
    const std::string product = root.line(card + "/device/product_name");
    gpus.models.push_back(product.empty() ? "AMD device " + root.line(card + "/device/device") : product);
    if (gpus.driver.empty()) gpus.driver = root.line("/sys/module/amdgpu/version");
  }
  return gpus;
}

int further_gpu_slices(const Root& root) {
  int further = 0;
  for (const auto& card : root.glob("/proc/driver/nvidia/capabilities/gpu*")) {
    std::size_t slices = 0;
    for (const auto& instance : root.glob(card + "/mig/gi*"))
      slices += std::max<std::size_t>(root.glob(instance + "/ci*").size(), 1);
    if (slices > 0) further += static_cast<int>(slices) - 1;
  }
  return further;
}

bool has_gpu_on_bus(const Root& root) {
  return any_in(root.glob("/sys/bus/pci/devices/*"), [&](const std::string& device) {
    const bool is_display_or_accelerator = starts_with_any(root.line(device + "/class"), {"0x03", "0x12"});
    return is_display_or_accelerator && one_of(root.line(device + "/vendor"), {"0x10de", "0x1002"});
  });
}

}  // namespace cc
