#include "lib/net/address.hpp"

#include <arpa/inet.h>

#include <bit>
#include <cstring>

namespace cc {

using Words = std::array<std::uint32_t, 4>;

IpAddress IpAddress::v4(std::uint32_t number) {
  return {false, std::bit_cast<decltype(bytes)>(Words{htonl(number)})};
}

std::uint32_t IpAddress::v4_number() const { return ntohl(std::bit_cast<Words>(bytes)[0]); }

std::optional<IpAddress> IpAddress::parse(std::string_view source) {
  IpAddress parsed{contains(source, ":")};
  if (inet_pton(parsed.is_v6 ? AF_INET6 : AF_INET, std::string(source).c_str(), parsed.bytes.data()) != 1)
    return std::nullopt;
  return parsed;
}

std::optional<IpAddress> IpAddress::parse_v4(std::string_view source) {
  return contains(source, ":") ? std::nullopt : parse(source);
}

IpAddress IpAddress::from_text(std::string_view source) {
  if (const auto parsed = parse(source)) return *parsed;
  throw Error("'{}' is not an IP address", shorten(source, 40));
}

std::string IpAddress::to_text() const {
  std::array<char, INET6_ADDRSTRLEN> written{};
  return inet_ntop(is_v6 ? AF_INET6 : AF_INET, bytes.data(), written.data(), written.size());
}

bool IpAddress::is_loopback() const { return is_v6 ? to_text() == "::1" : bytes[0] == 127; }

bool IpAddress::is_private() const {
  static const std::array ranges{Cidr::from_text("10.0.0.0/8"),     Cidr::from_text("172.16.0.0/12"),
                                 Cidr::from_text("192.168.0.0/16"), Cidr::from_text("169.254.0.0/16"),
                                 Cidr::from_text("fc00::/7"),       Cidr::from_text("fe80::/10")};
  return any_in(ranges, [&](const Cidr& range) { return range.holds(*this); });
}

std::optional<Cidr> Cidr::parse(std::string_view source) {
  const auto address = IpAddress::parse(before(source, "/"));
  const auto prefix = to_integer(after(source, "/"));
  if (!address || !prefix || *prefix < 0 || *prefix > address->bit_count()) return std::nullopt;
  return Cidr{*address, static_cast<int>(*prefix)};
}

Cidr Cidr::from_text(std::string_view source) {
  if (const auto parsed = parse(source)) return *parsed;
  throw Error("'{}' is not a subnet", shorten(source, 40));
}

std::string Cidr::to_text() const { return text("{}/{}", address.to_text(), prefix); }

Cidr Cidr::network() const {
  Cidr masked = *this;
  for (int at = prefix / 8; at < address.bit_count() / 8; ++at)
    masked.address.bytes[at] &= 0xff00U >> static_cast<unsigned>(std::max(prefix - 8 * at, 0));
  return masked;
}

std::string first_label(std::string_view name) {
  return is_address(name) ? std::string(name) : before(name, ".");
}

std::set<std::string> first_labels_in(const Strings& lines) {
  std::set<std::string> labels;
  for (const auto& line : lines)
    for (const auto& word : split(line, " :;,@[]()'\"")) labels.insert(first_label(word));
  return labels;
}

SocketAddress::SocketAddress(IpAddress address, int port) {
  const in_port_t wire_port = htons(static_cast<std::uint16_t>(port));
  if (address.is_v6) {
    storage_ = {AF_INET6, wire_port, 0, std::bit_cast<in6_addr>(address.bytes), 0};
    return;
  }
  const sockaddr_in v4{AF_INET, wire_port, {htonl(address.v4_number())}, {}};
  length = sizeof v4;
  std::memcpy(&storage_, &v4, length);
}

SocketAddress::SocketAddress(const sockaddr* given)
    : length(given->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in)) {
  std::memcpy(&storage_, given, length);
}

IpAddress SocketAddress::address() const {
  if (storage_.sin6_family == AF_INET6) {
    const IpAddress address{true, std::to_array(storage_.sin6_addr.s6_addr)};
    return address.mapped_v4().value_or(address);
  }
  sockaddr_in v4{};
  std::memcpy(&v4, &storage_, sizeof v4);
  return IpAddress::v4(ntohl(v4.sin_addr.s_addr));
}

// Both families keep the port in the same place.
int SocketAddress::port() const { return ntohs(storage_.sin6_port); }

}  // namespace cc
