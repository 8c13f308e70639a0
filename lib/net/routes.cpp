// Routes from all tables, as VPNs and multi-homed hosts use them. The kernel is asked to apply its own
// rules, as `ip route get` does, which sends no packet.
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <cstring>

#include "lib/base/files.hpp"
#include "lib/net/machine.hpp"

namespace cc {
namespace {

// A route or a rule; their messages have the same layout.
struct Entry {
  Route route;
  int table = 0, type = 0;
};

template <class Record>
Record record_at(std::string_view bytes) {
  Record record{};
  std::memcpy(&record, bytes.data(), std::min(sizeof record, bytes.size()));
  return record;
}

std::string device_name(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  return if_indextoname(index, name.data()) == nullptr ? "" : name.data();
}

Entry read_entry(std::string_view message) {
  const auto header = record_at<rtmsg>(message);
  Entry entry{{{{}, header.rtm_dst_len}, "", false}, header.rtm_table, header.rtm_type};
  for (std::size_t at = NLMSG_ALIGN(sizeof header); at + sizeof(rtattr) <= message.size();) {
    const auto attribute = record_at<rtattr>(message.substr(at));
    const std::string_view value = message.substr(at + sizeof attribute);
    if (attribute.rta_type == RTA_DST)
      entry.route.destination.address = IpAddress::v4(ntohl(record_at<std::uint32_t>(value)));
    if (attribute.rta_type == RTA_OIF) entry.route.device = device_name(record_at<std::uint32_t>(value));
    if (attribute.rta_type == RTA_MULTIPATH)
      entry.route.device = device_name(record_at<rtnexthop>(value).rtnh_ifindex);
    entry.route.via_gateway |= has(std::array{RTA_GATEWAY, RTA_VIA, RTA_MULTIPATH}, attribute.rta_type);
    at += RTA_ALIGN(std::max<std::size_t>(attribute.rta_len, sizeof attribute));
  }
  return entry;
}

// All entries of a kind, or with `destination` the one route that the kernel would take.
std::vector<Entry> ask_kernel(const Fd& socket, std::uint16_t kind,
                              std::optional<IpAddress> destination = {}) {
  struct Request {
    nlmsghdr header;
    rtmsg route;
    rtattr attribute;
    std::uint32_t address;
  } request{};
  request.header.nlmsg_len = destination ? sizeof request : NLMSG_LENGTH(sizeof(rtmsg));
  request.header.nlmsg_type = kind;
  request.header.nlmsg_flags = NLM_F_REQUEST | (destination ? 0 : NLM_F_DUMP);
  request.route.rtm_family = AF_INET;
  request.route.rtm_dst_len = destination ? 32 : 0;
  request.attribute = {RTA_LENGTH(sizeof request.address), RTA_DST};
  request.address = htonl(destination.value_or(IpAddress{}).v4_number());
  std::vector<Entry> entries;
  if (send(socket.get(), &request, request.header.nlmsg_len, 0) < 0) return entries;
  for (std::string answer; read_some(socket.get(), answer); answer.clear()) {
    for (std::string_view rest = answer; rest.size() >= NLMSG_HDRLEN;) {
      const auto header = record_at<nlmsghdr>(rest);
      if (header.nlmsg_type < NLMSG_MIN_TYPE || header.nlmsg_len < NLMSG_HDRLEN) return entries;
      entries.push_back(read_entry(rest.substr(NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN)));
      if (destination) return entries;
      rest.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(header.nlmsg_len), rest.size()));
    }
  }
  return entries;
}

// An address that stands for the subnet, because no smaller subnet holds it.
IpAddress typical_address(const Cidr& subnet, const std::vector<Cidr>& all) {
  const std::uint64_t size = 1ULL << static_cast<unsigned>(32 - subnet.prefix);
  for (const std::uint64_t sevenths : {5, 3, 1, 4, 2}) {
    const auto address =
        IpAddress::v4(static_cast<std::uint32_t>(subnet.address.v4_number() + size * sevenths / 7));
    if (!any_in(all, [&](const Cidr& other) { return other.prefix > subnet.prefix && other.holds(address); }))
      return address;
  }
  return subnet.address;
}

}  // namespace

std::vector<Route> read_routes() {
  constexpr std::size_t default_rules = 3, most_subnets = 2000;
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const std::vector<Entry> entries = ask_kernel(socket, RTM_GETROUTE);
  const std::vector<Entry> rules = ask_kernel(socket, RTM_GETRULE);
  std::vector<Route> main;
  std::vector<Cidr> subnets;
  std::vector<Cidr> with_own;
  for (const Entry& entry : entries) {
    with_own.push_back(entry.route.destination);
    if (entry.table != RT_TABLE_LOCAL) subnets.push_back(entry.route.destination);
    if (entry.table == RT_TABLE_MAIN) main.push_back(entry.route);
    if (entry.table == RT_TABLE_MAIN && entry.type != RTN_UNICAST) main.back().device.clear();
  }
  for (const Entry& rule : rules) subnets.push_back(rule.route.destination);
  sort_unique(subnets);
  if (rules.size() <= default_rules || subnets.size() > most_subnets) return main;
  append(with_own, subnets);
  // The policy's choice comes first. The main table still says what can leave through another device.
  std::vector<Route> routes;
  for (const Cidr& subnet : subnets) {
    const std::vector<Entry> chosen = ask_kernel(socket, RTM_GETROUTE, typical_address(subnet, with_own));
    routes.push_back(chosen.empty() ? Route{} : chosen.front().route);
    routes.back().destination = subnet;
  }
  append(routes, main);
  return routes;
}

}  // namespace cc
