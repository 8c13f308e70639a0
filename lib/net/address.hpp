// IPv4 and IPv6 addresses, and subnets.
#pragma once

#include <netinet/in.h>

#include <array>
#include <compare>
#include <set>

#include "lib/base/text.hpp"

namespace cc {

enum class IpFamily { v4, v6 };
using IpFamilies = std::vector<IpFamily>;
inline const IpFamilies both_families{IpFamily::v4, IpFamily::v6};

inline std::string family_name(IpFamily family) { return family == IpFamily::v4 ? "IPv4" : "IPv6"; }
inline sa_family_t socket_family(IpFamily family) { return family == IpFamily::v4 ? AF_INET : AF_INET6; }

struct IpAddress {
  bool is_v6 = false;
  std::array<std::uint8_t, 16> bytes = {};  // in network order; IPv4 uses the first four

  static IpAddress v4(std::uint32_t number);  // 0x7f000001 is 127.0.0.1
  static std::optional<IpAddress> parse(std::string_view source);
  // For callers that can use only IPv4.
  static std::optional<IpAddress> parse_v4(std::string_view source);
  static IpAddress from_text(std::string_view source);  // throws Error

  std::string to_text() const;
  std::uint32_t v4_number() const;
  // 10.0.0.5 for ::ffff:10.0.0.5; nothing for any other kind of address.
  std::optional<IpAddress> mapped_v4() const {
    return to_text().starts_with("::ffff:") ? parse_v4(after(to_text(), "::ffff:")) : std::nullopt;
  }
  IpFamily family() const { return is_v6 ? IpFamily::v6 : IpFamily::v4; }
  int bit_count() const { return is_v6 ? 128 : 32; }
  bool empty() const { return bytes == IpAddress{}.bytes; }
  bool is_loopback() const;
  // Such an address has a meaning only together with a device, and is never dialled.
  bool is_v6_link_local() const { return is_v6 && bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80; }
  // Private as Open MPI counts it: RFC 1918, unique local and link-local.
  bool is_private() const;
  auto operator<=>(const IpAddress&) const = default;
};

// An address with its prefix length, as in 10.0.0.5/24.
struct Cidr {
  IpAddress address;
  int prefix = 32;

  static std::optional<Cidr> parse(std::string_view source);
  static Cidr from_text(std::string_view source);  // throws Error
  std::string to_text() const;
  Cidr network() const;
  bool holds(IpAddress other) const { return Cidr{other, prefix}.network() == network(); }
  auto operator<=>(const Cidr&) const = default;
};

inline bool is_address(std::string_view name) { return IpAddress::parse(name).has_value(); }
inline bool is_ipv6(std::string_view name) { return contains(name, ":") && is_address(name); }
inline bool is_dialable(std::string_view address) {
  const auto parsed = IpAddress::parse(address);
  return parsed && !parsed->is_v6_link_local();
}
inline bool is_loopback(std::string_view name) {
  return IpAddress::parse(name).value_or(IpAddress{}).is_loopback();
}
inline bool is_localhost(std::string_view name) { return lower(name) == "localhost" || is_loopback(name); }
// A host name up to its first dot; an address stays whole.
std::string first_label(std::string_view name);
// The first label of every word that could name a host in a program's messages.
std::set<std::string> first_labels_in(const Strings& lines);

// An address and a port, as the socket calls take them.
class SocketAddress {
 public:
  SocketAddress() = default;  // to be filled in, as by accept
  SocketAddress(IpAddress address, int port);
  explicit SocketAddress(const sockaddr* given);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  // An IPv4 address that a socket for both families shows as mapped comes back plain.
  IpAddress address() const;
  int port() const;

  socklen_t length = sizeof(sockaddr_in6);

 private:
  sockaddr_in6 storage_{};
};

}  // namespace cc
