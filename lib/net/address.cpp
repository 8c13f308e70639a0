#include "lib/net/address.hpp"

#include <arpa/inet.h>

namespace cc {

sockaddr_in socket_address(Ipv4 address, int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(address.bits)}, {}};
}

std::optional<Ipv4> Ipv4::parse(std::string_view source) {
  in_addr parsed{};
  if (inet_pton(AF_INET, std::string(source).c_str(), &parsed) != 1) return std::nullopt;
  return Ipv4{ntohl(parsed.s_addr)};
}

Ipv4 Ipv4::from_text(std::string_view source) {
  if (const auto parsed = parse(source)) return *parsed;
  throw Error("'{}' is not an IPv4 address", shorten(source, 40));
}

std::string Ipv4::to_text() const {
  return text("{}.{}.{}.{}", bits >> 24U, bits >> 16U & 255U, bits >> 8U & 255U, bits & 255U);
}

bool Ipv4::is_private() const {
  return bits >> 24U == 10 || bits >> 20U == 0xac1 || bits >> 16U == 0xc0a8 || bits >> 16U == 0xa9fe;
}

std::optional<Cidr> Cidr::parse(std::string_view source) {
  const auto address = Ipv4::parse(before(source, "/"));
  const auto prefix = to_integer(after(source, "/"));
  if (!address || !prefix || *prefix < 0 || *prefix > 32) return std::nullopt;
  return Cidr{*address, static_cast<int>(*prefix)};
}

Cidr Cidr::from_text(std::string_view source) {
  if (const auto parsed = parse(source)) return *parsed;
  throw Error("'{}' is not an IPv4 subnet", shorten(source, 40));
}

std::string Cidr::to_text() const { return text("{}/{}", address.to_text(), prefix); }

Cidr Cidr::network() const {
  const std::uint32_t mask = prefix == 0 ? 0 : ~0U << static_cast<unsigned>(32 - prefix);
  return {{address.bits & mask}, prefix};
}

bool is_ipv6(std::string_view name) {
  in6_addr parsed{};
  return contains(name, ":") && inet_pton(AF_INET6, std::string(name).c_str(), &parsed) == 1;
}

bool is_loopback(std::string_view address) {
  const auto parsed = Ipv4::parse(address);
  return parsed ? parsed->is_loopback() : address == "::1";
}

std::string first_label(std::string_view name) {
  return is_address(name) ? std::string(name) : before(name, ".");
}

}  // namespace cc
