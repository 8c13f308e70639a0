// Routes from all tables, as VPNs and multi-homed hosts use them, with the kernel's own rules applied.
#include <linux/neighbour.h>
#include <net/if.h>

#include "lib/net/machine.hpp"
#include "lib/net/netlink.hpp"

namespace cc {
namespace {

using netlink::record_at;

std::string device_name(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  return if_indextoname(index, name.data()) == nullptr ? "" : name.data();
}

// Takes a rule too, whose message has the same layout.
Route read_route(const netlink::Message& message, IpFamily family) {
  Route route{{message.address(RTA_DST, family), record_at<rtmsg>(message.header).rtm_dst_len}, "", false};
  for (const auto& [type, value] : message.attributes) {
    if (type == RTA_OIF) route.device = device_name(record_at<std::uint32_t>(value));
    if (type == RTA_MULTIPATH) route.device = device_name(record_at<rtnexthop>(value).rtnh_ifindex);
    route.via_gateway |= has(std::array{RTA_GATEWAY, RTA_VIA, RTA_MULTIPATH}, type);
  }
  return route;
}

// An address that stands for the subnet, because no smaller subnet holds it.
IpAddress typical_address(const Cidr& subnet, const std::vector<Cidr>& all) {
  for (const unsigned pattern : {0xb6U, 0x6dU, 0x24U, 0x92U, 0x49U}) {
    IpAddress address = subnet.address;
    for (int bit = subnet.prefix; bit < address.bit_count(); ++bit)
      if ((pattern & 0x80U >> static_cast<unsigned>((bit - subnet.prefix) % 8)) != 0)
        address.bytes[bit / 8] |= 0x80U >> static_cast<unsigned>(bit % 8);
    if (!any_in(all, [&](const Cidr& other) { return other.prefix > subnet.prefix && other.holds(address); }))
      return address;
  }
  return subnet.address;
}

}  // namespace

std::vector<Route> read_routes(IpFamily family) {
  constexpr std::size_t most_subnets = 2000;
  const std::size_t default_rules = family == IpFamily::v4 ? 3 : 2;
  const std::vector<netlink::Message> rules = netlink::list(RTM_GETRULE, family);

  std::vector<Route> main;
  std::vector<Cidr> subnets;
  std::vector<Cidr> with_own;
  for (const netlink::Message& message : netlink::list(RTM_GETROUTE, family)) {
    const auto header = record_at<rtmsg>(message.header);
    const Route route = read_route(message, family);
    if (route.destination.address.is_v6_link_local()) continue;
    with_own.push_back(route.destination);
    if (header.rtm_table != RT_TABLE_LOCAL) subnets.push_back(route.destination);
    if (header.rtm_table == RT_TABLE_MAIN) main.push_back(route);
    if (header.rtm_table == RT_TABLE_MAIN && header.rtm_type != RTN_UNICAST) main.back().device.clear();
  }
  for (const netlink::Message& rule : rules) subnets.push_back(read_route(rule, family).destination);
  sort_unique(subnets);
  if (rules.size() <= default_rules || subnets.size() > most_subnets) return main;
  append(with_own, subnets);

  // The policy's choice comes first. The main table still says what can leave through another device.
  std::vector<Route> routes;
  for (const Cidr& subnet : subnets) {
    const auto chosen = netlink::route_to(typical_address(subnet, with_own));
    routes.push_back(chosen ? read_route(*chosen, family) : Route{});
    routes.back().destination = subnet;
  }
  append(routes, main);
  return routes;
}

std::set<IpAddress> known_neighbours() {
  constexpr unsigned has_answered = NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE | NUD_PERMANENT;
  std::set<IpAddress> addresses;
  for (const IpFamily family : both_families)
    for (const netlink::Message& message : netlink::list(RTM_GETNEIGH, family))
      if ((record_at<ndmsg>(message.header).ndm_state & has_answered) != 0)
        addresses.insert(message.address(NDA_DST, family));
  return addresses;
}

}  // namespace cc
