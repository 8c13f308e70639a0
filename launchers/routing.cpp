#include "routing.hpp"

namespace cc {

bool is_neighbour(const NetworkUse& from, IpAddress address) {
  return any_in(from.interfaces, [&](const Interface* own) { return own->primary().holds(address); });
}

bool has_route(const NetworkUse& from, IpAddress address) {
  return is_neighbour(from, address) || from.machine->route_to(address) != nullptr;
}

std::optional<IpAddress> main_address(const NetworkUse& from, const NetworkUse& to) {
  std::optional<IpAddress> routed;
  for (const Interface* remote : to.interfaces) {
    const IpAddress address = remote->primary().address;
    if (!remote->carrier || from.machine->interface_with(address) != nullptr) continue;
    if (is_neighbour(from, address)) return address;
    if (!routed && has_route(from, address)) routed = address;
  }
  return routed;
}

std::vector<const Interface*> one_for_each_device(const Machine& machine, const IpFamilies& families,
                                                  const std::function<bool(const Interface&)>& wanted) {
  std::vector<const Interface*> found;
  for (const Interface& interface : machine.interfaces) {
    const auto chosen = std::ranges::find_if(families, [&](IpFamily family) {
      return machine.interface_named(interface.name, family) != nullptr;
    });
    if (chosen != families.end() && *chosen == interface.family() && wanted(interface))
      found.push_back(&interface);
  }
  return found;
}

std::vector<const Interface*> live_interfaces(const Machine& machine, const IpFamilies& families,
                                              const std::function<bool(const Interface&)>& wanted) {
  return one_for_each_device(
      machine, families, [&](const Interface& interface) { return interface.carrier && wanted(interface); });
}

NetworkChoice choice_of(IpFamily family, const std::set<Cidr>& good, const std::vector<NetworkUse>& uses) {
  std::set<Cidr> others;
  std::set<std::string> good_devices;
  std::set<std::string> other_devices;
  for (const NetworkUse& use : uses) {
    for (const auto& interface : use.machine->interfaces) {
      if (interface.family() != family) continue;
      const bool is_good = good.contains(interface.subnet());
      if (!is_good) others.insert(interface.subnet());
      (is_good ? good_devices : other_devices).insert(interface.name);
    }
  }
  // A device name that is good on one host and bad on another cannot select a network.
  if (any_in(good_devices, [&](const auto& device) { return other_devices.contains(device); }))
    good_devices.clear();
  return {family,
          {good.begin(), good.end()},
          {others.begin(), others.end()},
          {good_devices.begin(), good_devices.end()}};
}

}  // namespace cc
