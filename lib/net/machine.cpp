#include "lib/net/machine.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <set>

#include "lib/base/digest.hpp"
#include "lib/base/files.hpp"

namespace cc {
namespace {

IpAddress ipv4_of(const sockaddr* address) {
  return IpAddress::v4(ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr));
}

int mtu_of(const std::string& device) {
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  device.copy(request.ifr_name, sizeof request.ifr_name - 1);
  return ioctl(socket.get(), SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : 0;
}

void add_address(const ifaddrs& entry, Machine& machine) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0 || (entry.ifa_flags & IFF_SLAVE) != 0)
    return;
  if (entry.ifa_addr->sa_family == AF_INET6) {
    const auto& address = reinterpret_cast<const sockaddr_in6*>(entry.ifa_addr)->sin6_addr;
    if (!IN6_IS_ADDR_LINKLOCAL(&address) && !IN6_IS_ADDR_LOOPBACK(&address))
      machine.other_addresses.push_back(IpAddress{true, std::to_array(address.s6_addr)}.to_text());
  }
  if (entry.ifa_addr->sa_family != AF_INET) return;
  if ((entry.ifa_flags & IFF_LOOPBACK) != 0) {
    if (const IpAddress address = ipv4_of(entry.ifa_addr); !address.is_loopback())
      machine.other_addresses.push_back(address.to_text());
    return;
  }
  const std::string device = before(entry.ifa_name, ":");
  auto known = std::ranges::find(machine.interfaces, device, &Interface::name);
  if (known == machine.interfaces.end())
    known =
        machine.interfaces.insert(known, {device, {}, (entry.ifa_flags & IFF_RUNNING) != 0, mtu_of(device)});
  known->addresses.push_back(
      {ipv4_of(entry.ifa_addr), std::popcount(ipv4_of(entry.ifa_netmask).v4_number())});
}

void count_processors(Machine& machine) {
  std::set<std::string> cores;
  for (const auto& cpu : Root().glob("/sys/devices/system/cpu/cpu[0-9]*")) {
    const std::string siblings = Root().line(cpu + "/topology/thread_siblings");
    if (siblings.empty() || Root().line(cpu + "/online") == "0") continue;
    cores.insert(siblings);
    ++machine.threads;
  }
  if (cores.empty()) machine.threads = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  machine.cores = cores.empty() ? machine.threads : static_cast<int>(cores.size());
}

void find_rdma_devices(Machine& machine) {
  for (const auto& device : Root().glob("/sys/class/infiniband/*")) {
    for (const auto& port : Root().glob(device + "/ports/*")) {
      machine.has_rdma_port = true;
      if (!Root().line(port + "/state").ends_with(" ACTIVE")) continue;
      add_once(machine.rdma_devices, base_name(device));
      if (Root().line(port + "/link_layer") == "Ethernet")
        add_once(machine.ethernet_rdma_devices, base_name(device));
    }
  }
}

void describe_link(Interface& interface) {
  const std::string folder = "/sys/class/net/" + interface.name;
  interface.megabits = static_cast<int>(
      std::clamp<std::int64_t>(to_integer(Root().line(folder + "/speed")).value_or(0), 0, 1 << 30));
  interface.is_bridge = access((folder + "/bridge").c_str(), F_OK) == 0;
}

}  // namespace

const Interface* Machine::interface_with(IpAddress address) const {
  for (const auto& interface : interfaces)
    for (const auto& own : interface.addresses)
      if (own.address == address) return &interface;
  return nullptr;
}

bool Machine::owns(std::string_view address) const {
  const auto parsed = IpAddress::parse_v4(address);
  return (parsed && interface_with(*parsed) != nullptr) || has(other_addresses, address);
}

const Route* Machine::route_to(IpAddress address, std::string_view device) const {
  const Route* best = nullptr;
  for (const auto& route : routes)
    if (route.destination.holds(address) && (device.empty() || route.device == device) &&
        (best == nullptr || route.destination.prefix > best->destination.prefix))
      best = &route;
  return best != nullptr && best->device.empty() ? nullptr : best;
}

void Machine::validate() const {
  constexpr int most_threads = 1 << 16;
  constexpr std::size_t most_interfaces = 4096;
  const bool bare_interface = any_in(interfaces, [](const auto& one) { return one.addresses.empty(); });
  if (bare_interface || interfaces.size() > most_interfaces || cores < 1 || cores > threads ||
      threads > most_threads)
    throw Error("impossible facts about a machine");
}

std::int64_t memory_kib(std::string_view name) {
  return to_integer(trim(before(after(Root().line("/proc/meminfo"), text("{}:", name)), "kB"))).value_or(0);
}

Machine describe_this_machine() {
  Machine machine;
  utsname names{};
  uname(&names);
  machine.hostname = names.nodename;
  machine.user = environment("USER").empty() ? environment("LOGNAME") : environment("USER");
  machine.home = environment("HOME");
  machine.shell = environment("SHELL");
  machine.uid = getuid();
  machine.gid = getgid();
  count_processors(machine);
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw Error("cannot list the interfaces: {}", errno_text());
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> entries(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) add_address(*entry, machine);
  machine.routes = read_routes();
  for (Interface& interface : machine.interfaces) describe_link(interface);
  find_rdma_devices(machine);
  // Containers share a boot id, and so do clones of a running virtual machine.
  struct stat network {};
  stat("/proc/self/ns/net", &network);
  machine.identity = short_digest(text("{} {} {} {}", Root().line("/proc/sys/kernel/random/boot_id"),
                                       network.st_ino, machine.hostname, encode(machine.interfaces).dump()));
  return machine;
}

}  // namespace cc
