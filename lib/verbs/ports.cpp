#include <unistd.h>

#include "lib/base/adapters.hpp"
#include "lib/verbs/verbs.hpp"

namespace cc::verbs {
namespace {

Fabric fabric_of(const Root& root, const std::string& adapter, const std::string& port) {
  const std::string type = root.line(adapter + "/node_type");
  const std::string layer = root.line(port + "/link_layer");
  if (contains(type, "RNIC")) return Fabric::iwarp;
  const std::string driver = driver_of(root, adapter);
  if (driver.starts_with("efa")) return Fabric::efa;
  // MPI drives these through PSM, and not through verbs.
  if (starts_with_any(driver, {"hfi", "qib", "ib_qib"})) return Fabric::other;
  if (!type.empty() && !type.ends_with(" CA")) return Fabric::other;
  return layer == "InfiniBand" ? Fabric::infiniband : layer == "Ethernet" ? Fabric::roce : Fabric::other;
}

std::vector<Gid> gids_of(const Root& root, const std::string& port) {
  std::vector<Gid> gids;
  for (int index = 0;; ++index) {
    const std::string value = root.line(text("{}/gids/{}", port, index));
    if (value.empty()) return gids;
    if (value.ends_with("0000:0000:0000:0000")) continue;
    gids.push_back({index, value, root.line(text("{}/gid_attrs/types/{}", port, index)) == "RoCE v2",
                    root.line(text("{}/gid_attrs/ndevs/{}", port, index))});
  }
}

std::vector<int> partition_keys_of(const Root& root, const std::string& port) {
  std::vector<int> keys;
  for (std::string key; !(key = root.line(text("{}/pkeys/{}", port, keys.size()))).empty();)
    keys.push_back(static_cast<int>(std::strtol(key.c_str(), nullptr, 16)));
  while (!keys.empty() && keys.back() == 0) keys.pop_back();
  return keys;
}

void find_device_file(const Root& root, const std::string& adapter, Port& port) {
  port.device_file = verbs_file_of(root, adapter);
  if (port.device_file.empty())
    port.access_problem = "the kernel offers programs no device file for it";
  else if (root.is_live() && access(port.device_file.c_str(), R_OK | W_OK) != 0)
    port.access_problem = text("{}: {}", port.device_file, errno_text());
}

}  // namespace

std::vector<Port> ports_in(const Root& root) {
  std::vector<Port> ports;
  for (const auto& adapter : data_adapters_in(root)) {
    for (const auto& folder : root.glob(adapter + "/ports/*")) {
      Port& port = ports.emplace_back();
      port.name = base_name(adapter) + ":" + base_name(folder);
      port.state = after(root.line(folder + "/state"), ": ");
      port.fabric = fabric_of(root, adapter, folder);
      port.is_software = root.line(adapter + "/node_desc") == "rxe";
      if (!port.is_active()) continue;
      port.megabits = static_cast<int>(std::strtod(root.line(folder + "/rate").c_str(), nullptr) * 1000);
      port.manager = root.line(folder + "/sm_lid");
      port.gids = gids_of(root, folder);
      port.partition_keys = partition_keys_of(root, folder);
      find_device_file(root, adapter, port);
    }
  }
  return ports;
}

}  // namespace cc::verbs
