// For data planes that leave the choice of the way to the kernel.
#pragma once

#include "clustercheck/data_plane.hpp"

namespace cc {

// Whether the address is in the subnet of one of the interfaces in use.
bool is_neighbour(const NetworkUse& from, IpAddress address);
bool has_route(const NetworkUse& from, IpAddress address);
// The address that is most plainly the way from one host to the other.
std::optional<IpAddress> main_address(const NetworkUse& from, const NetworkUse& to);
// The interfaces that have a carrier and this property.
std::vector<const Interface*> live_interfaces(const Machine& machine,
                                              const std::function<bool(const Interface&)>& wanted);

}  // namespace cc
