#include "lib/net/machine.hpp"

#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/if_addr.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <set>

#include "lib/base/adapters.hpp"
#include "lib/base/digest.hpp"
#include "lib/base/files.hpp"

namespace cc {
namespace {

int mtu_of(const std::string& device) {
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  device.copy(request.ifr_name, sizeof request.ifr_name - 1);
  return ioctl(socket.get(), SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : 0;
}

// In the kernel's order, by which Open MPI chooses. Only this file tells which addresses are temporary.
std::vector<Cidr> lasting_ipv6_addresses(const std::string& device, const Strings& table) {
  enum Column : std::size_t { digits = 0, prefix = 2, scope = 3, flags = 4, name = 5 };
  constexpr unsigned passing = IFA_F_TEMPORARY | IFA_F_TENTATIVE | IFA_F_DADFAILED;
  const auto hexadecimal = [](const std::string& number) { return std::stoul(number, nullptr, 16); };
  std::vector<Cidr> addresses;
  for (const auto& line : table) {
    const Strings columns = split(line);
    if (columns.size() <= name || columns[name] != device) continue;
    if (hexadecimal(columns[scope]) != 0 || (hexadecimal(columns[flags]) & passing) != 0) continue;
    Cidr& own = addresses.emplace_back(Cidr{{.is_v6 = true}, static_cast<int>(hexadecimal(columns[prefix]))});
    for (std::size_t at = 0; at < own.address.bytes.size(); ++at)
      own.address.bytes[at] = hexadecimal(columns[digits].substr(2 * at, 2));
  }
  return addresses;
}

void add_address(const ifaddrs& entry, Machine& machine) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0 || (entry.ifa_flags & IFF_SLAVE) != 0)
    return;
  if (entry.ifa_addr->sa_family != AF_INET && entry.ifa_addr->sa_family != AF_INET6) return;
  const IpAddress address = SocketAddress(entry.ifa_addr).address();
  const bool is_on_loopback = (entry.ifa_flags & IFF_LOOPBACK) != 0;
  if (address.is_v6_link_local() || (is_on_loopback && address.is_loopback())) return;
  if (address.is_v6 || is_on_loopback) machine.other_addresses.push_back(address.to_text());
  if (is_on_loopback) return;

  const std::string device = before(entry.ifa_name, ":");
  auto known = std::ranges::find_if(machine.interfaces, [&](const Interface& interface) {
    return interface.name == device && interface.family() == address.family();
  });
  if (known == machine.interfaces.end())
    known =
        machine.interfaces.insert(known, {device, {}, (entry.ifa_flags & IFF_RUNNING) != 0, mtu_of(device)});
  known->addresses.push_back(
      {address, std::popcount(SocketAddress(entry.ifa_netmask).address().v4_number())});
}

void find_interfaces(Machine& machine) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw Error("cannot list the interfaces: {}", errno_text());
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> entries(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) add_address(*entry, machine);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next)
    if ((entry->ifa_flags & IFF_LOOPBACK) == 0 &&
        std::ranges::count(machine.interfaces, entry->ifa_name, &Interface::name) == 0)
      add_once(machine.idle_devices, entry->ifa_name);
  if (!machine.has_family(IpFamily::v6)) return;

  const Strings table = Root().config_lines("/proc/net/if_inet6");
  for (Interface& interface : machine.interfaces)
    if (interface.family() == IpFamily::v6)
      interface.addresses = lasting_ipv6_addresses(interface.name, table);
  std::erase_if(machine.interfaces, [](const Interface& interface) { return interface.addresses.empty(); });
  std::ranges::stable_sort(machine.interfaces, {}, &Interface::family);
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
  for (const auto& device : data_adapters_in(Root())) {
    for (const auto& port : Root().glob(device + "/ports/*")) {
      machine.has_rdma_port = true;
      if (!Root().line(port + "/state").ends_with(" ACTIVE")) continue;
      add_once(machine.rdma_devices, base_name(device));
      if (Root().link_target(device + "/device/driver"))
        machine.rdma_drivers[base_name(device)] = driver_of(Root(), device);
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

const Interface* Machine::interface_named(std::string_view device, IpFamily family) const {
  for (const auto& interface : interfaces)
    if (interface.name == device && interface.family() == family) return &interface;
  return nullptr;
}

bool Machine::has_family(IpFamily family) const {
  return any_in(interfaces, [&](const Interface& interface) { return interface.family() == family; });
}

bool Machine::has_rdma_driver(const Strings& patterns) const {
  return any_in(rdma_devices, [&](const std::string& device) {
    const std::string& driver = rdma_drivers.contains(device) ? rdma_drivers.at(device) : device;
    return any_in(patterns,
                  [&](const auto& pattern) { return fnmatch(pattern.c_str(), driver.c_str(), 0) == 0; });
  });
}

bool Machine::owns(std::string_view address) const {
  const auto parsed = IpAddress::parse(address);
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
  find_interfaces(machine);
  machine.routes = read_routes(IpFamily::v4);
  if (machine.has_family(IpFamily::v6)) append(machine.routes, read_routes(IpFamily::v6));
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
