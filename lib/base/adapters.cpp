#include "lib/base/adapters.hpp"

namespace cc {
namespace {

// Only root may read the product data.
bool manages_switches(const Root& root, const std::string& adapter) {
  return contains(root.read(adapter + "/device/vpd", 1024).value_or(""), "SW_MNG");
}

}  // namespace

Strings data_adapters_in(const Root& root) {
  const Strings adapters = root.glob("/sys/class/infiniband/*");
  const auto lacks_verbs = [&](const std::string& adapter) { return verbs_file_of(root, adapter).empty(); };
  // The kernel gives every adapter a device file, except one for subnet management. If none has a file, the
  // module for those files is not loaded.
  const bool has_module = !all_in(adapters, lacks_verbs);
  return without(adapters, [&](const std::string& adapter) {
    const bool is_infiniband = root.line(adapter + "/ports/1/link_layer") == "InfiniBand";
    return is_infiniband && ((has_module && lacks_verbs(adapter)) || manages_switches(root, adapter));
  });
}

std::string driver_of(const Root& root, const std::string& adapter) {
  return base_name(root.link_target(adapter + "/device/driver").value_or(adapter));
}

std::string verbs_file_of(const Root& root, const std::string& adapter) {
  for (const auto& entry : root.glob("/sys/class/infiniband_verbs/uverbs*"))
    if (root.line(entry + "/ibdev") == base_name(adapter)) return "/dev/infiniband/" + base_name(entry);
  return "";
}

// The counters of InfiniBand and RoCE adapters, of Soft-RoCE, and of EFA.
std::optional<std::int64_t> packets_carried(const Root& root) {
  std::optional<std::int64_t> sum;
  for (const auto& adapter : data_adapters_in(root))
    for (const auto& port : root.glob(adapter + "/ports/*"))
      for (const char* counter :
           {"counters/port_xmit_packets", "counters/port_rcv_packets", "hw_counters/sent_pkts",
            "hw_counters/rcvd_pkts", "hw_counters/tx_pkts", "hw_counters/rx_pkts"})
        if (const auto packets = to_integer(root.line(port + "/" + counter)))
          sum = sum.value_or(0) + *packets;
  return sum;
}

}  // namespace cc
