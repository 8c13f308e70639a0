// UCX and libfabric, which several MPIs use.
#include "launcher/models.hpp"

namespace cc {
namespace {

bool is_ucx(const DataPlane& plane) { return plane.pairing == DataPlane::Pairing::every_routed_address; }

// UCX lists are "all", names, or "^" and the names to leave out.
bool list_allows(const std::string& list, const std::string& name) {
  if (list.empty() || list == "all") return true;
  return has(split(list, "^,"), name) != list.starts_with("^");
}

}  // namespace

PortRange parse_port_range(std::string_view written) {
  const Strings bounds = split(before(written, ","), "-: ");
  const auto first = bounds.empty() ? 0 : to_integer(bounds.front()).value_or(0);
  const auto last = bounds.empty() ? 0 : to_integer(bounds.back()).value_or(0);
  if (first < 1 || last < first || last > 65535) return {};
  return {static_cast<int>(first), static_cast<int>(last)};
}

bool ucx_uses_rdma(const Variables& variables) {
  const std::string& devices = value_of(variables, "UCX_NET_DEVICES");
  const std::string& transports = value_of(variables, "UCX_TLS");
  // RDMA devices are named with their port, as in mlx5_0:1.
  if (!list_allows(devices, "any") && !contains(devices, ":")) return false;
  if (transports.starts_with("^")) return list_allows(transports, "ib");
  const Strings names = split(transports, ",");
  return names.empty() || std::any_of(names.begin(), names.end(), [](const auto& name) {
           return one_of(before(name, "_"), {"all", "ib", "rc", "ud", "dc", "srd"});
         });
}

DataPlane ucx_plane(bool rdma) {
  return {.name = "UCX",
          .rdma = rdma,
          .pairing = DataPlane::Pairing::every_routed_address,
          .variable_prefix = "UCX_"};
}

DataPlane libfabric_plane(bool rdma) {
  return {.name = "libfabric",
          .rdma = rdma,
          .pairing = DataPlane::Pairing::one_network,
          .variable_prefix = "FI_"};
}

void select_for_ranks(const DataPlane& plane, const Variables& variables, NetworkUse& use) {
  const std::string variable = device_variable(plane, {}).first;
  const std::string& devices = value_of(variables, variable);
  for (const auto& interface : use.machine->interfaces)
    if (interface.carrier && list_allows(devices, interface.name)) use.for_ranks.push_back(&interface);
  if (use.for_ranks.empty() && !devices.empty() && !plane.rdma)
    use.problem = text("{}={} names no interface with a carrier", variable, devices);
  use.rank_ports = parse_port_range(is_ucx(plane) ? value_of(variables, "UCX_TCP_PORT_RANGE")
                                                  : value_of(variables, "FI_TCP_PORT_LOW_RANGE") + "-" +
                                                        value_of(variables, "FI_TCP_PORT_HIGH_RANGE"));
}

std::pair<std::string, std::string> device_variable(const DataPlane& plane, const Strings& devices) {
  if (is_ucx(plane)) return {"UCX_NET_DEVICES", join(devices, ",")};
  return {"FI_TCP_IFACE", devices.empty() ? "" : devices.front()};
}

}  // namespace cc
