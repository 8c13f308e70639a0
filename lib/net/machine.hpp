// What every host says about itself before any check runs.
#pragma once

#include <set>

#include "lib/base/codec.hpp"
#include "lib/net/address.hpp"

namespace cc {

// A device's addresses of one family, so a device with both families is two of these. The device is
// administratively up, and not loopback. IPv6 addresses that are link-local or temporary are left out.
struct Interface {
  std::string name;
  std::vector<Cidr> addresses;
  bool carrier = false;
  int mtu = 0;
  int megabits = 0;  // zero if the driver does not tell
  bool is_bridge = false;
  CC_FIELDS(name, addresses, carrier, mtu, megabits, is_bridge)
  const Cidr& primary() const { return addresses.front(); }
  IpFamily family() const { return primary().address.family(); }
  Cidr subnet() const { return primary().network(); }
  // Bridges for containers and virtual machines have the same subnet on every host without being one network.
  bool is_host_local() const { return starts_with_any(name, {"docker", "virbr", "br-", "podman", "cni"}); }
};

struct Route {
  Cidr destination;
  std::string device;  // empty for a route that refuses
  bool via_gateway = false;
  CC_FIELDS(destination, device, via_gateway)
};

struct Machine {
  HostName hostname;
  std::string identity;  // equal for two logins to one machine
  UserName user;
  Marked<TextKind::home> home;
  std::string shell;
  std::int64_t uid = 0, gid = 0;
  int cores = 0, threads = 0;          // what a launcher takes as the default slots
  std::vector<Interface> interfaces;   // those of IPv4 first
  Strings other_addresses;             // IPv6, and routable ones on the loopback device
  std::vector<Route> routes;           // as the kernel's whole policy decides them
  Strings rdma_devices;                // the devices that have an active port
  Strings ethernet_rdma_devices = {};  // the rdma_devices that are not InfiniBand
  bool has_rdma_port = false;          // active or not
  // By device. An adapter in software has none, and snapshots of release 0.1 have none at all.
  Variables rdma_drivers = {};
  Strings idle_devices = {};  // network devices that are switched off or have no address
  CC_FIELDS(idle_devices, rdma_drivers, hostname, identity, user, home, shell, uid, gid, cores, threads,
            interfaces, other_addresses, routes, rdma_devices, ethernet_rdma_devices, has_rdma_port)

  const Interface* interface_with(IpAddress address) const;
  const Interface* interface_named(std::string_view device, IpFamily family) const;
  bool has_family(IpFamily family) const;
  bool has_only_ipv6() const { return has_family(IpFamily::v6) && !has_family(IpFamily::v4); }
  // Whether the driver of an active RDMA device matches one of these patterns, such as mlx*. Where the
  // driver is not known, the device's name stands in.
  bool has_rdma_driver(const Strings& patterns) const;
  bool owns(std::string_view address) const;
  // The most specific route to an address, through the given device or any.
  const Route* route_to(IpAddress address, std::string_view device = "") const;
  // Throws Error for facts that no probe would send.
  void validate() const;
};

Machine describe_this_machine();
std::vector<Route> read_routes(IpFamily family);
// The addresses on this machine's links that have answered ARP or neighbour discovery.
std::set<IpAddress> known_neighbours();
// An entry of /proc/meminfo, such as MemTotal; zero if there is none.
std::int64_t memory_kib(std::string_view name);

}  // namespace cc
