// IPv4 addresses and subnets.
#pragma once

#include <netinet/in.h>

#include <compare>

#include "lib/base/text.hpp"

namespace cc {

struct Ipv4 {
  std::uint32_t bits = 0;  // host byte order

  static std::optional<Ipv4> parse(std::string_view source);
  static Ipv4 from_text(std::string_view source);  // throws Error
  std::string to_text() const;
  bool empty() const { return bits == 0; }
  bool is_loopback() const { return bits >> 24U == 127; }
  // Private as Open MPI counts it: RFC 1918 and link-local.
  bool is_private() const;
  auto operator<=>(const Ipv4&) const = default;
};

// An address with its prefix length, as in 10.0.0.5/24.
struct Cidr {
  Ipv4 address;
  int prefix = 32;

  static std::optional<Cidr> parse(std::string_view source);
  static Cidr from_text(std::string_view source);  // throws Error
  std::string to_text() const;
  Cidr network() const;
  bool holds(Ipv4 other) const { return Cidr{other, prefix}.network() == network(); }
  auto operator<=>(const Cidr&) const = default;
};

bool is_ipv6(std::string_view name);
inline bool is_address(std::string_view name) { return Ipv4::parse(name) || is_ipv6(name); }
bool is_loopback(std::string_view address);
inline bool is_localhost(std::string_view name) { return lower(name) == "localhost" || is_loopback(name); }
// A host name up to its first dot; an address stays whole.
std::string first_label(std::string_view name);

sockaddr_in socket_address(Ipv4 address, int port);

}  // namespace cc
