// For data planes that leave the choice of the way to the kernel.
#pragma once

#include "clustercheck/data_plane.hpp"

namespace cc {

// Whether the address is in the subnet of one of the interfaces in use.
bool is_neighbour(const NetworkUse& from, IpAddress address);
bool has_route(const NetworkUse& from, IpAddress address);
// The address that is most plainly the way from one host to the other.
std::optional<IpAddress> main_address(const NetworkUse& from, const NetworkUse& to);
// For each device, its interface of the first of `families` that it has, if that has this property.
std::vector<const Interface*> one_for_each_device(const Machine& machine, const IpFamilies& families,
                                                  const std::function<bool(const Interface&)>& wanted);
// The same, of the devices that have a carrier.
std::vector<const Interface*> live_interfaces(const Machine& machine, const IpFamilies& families,
                                              const std::function<bool(const Interface&)>& wanted);

}  // namespace cc
