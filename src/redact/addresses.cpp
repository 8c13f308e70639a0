#include <arpa/inet.h>

#include <array>

#include "lib/base/digest.hpp"
#include "lib/net/address.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

std::string bytes_of(int family, const std::string& written) {
  std::string bytes(family == AF_INET ? 4 : 16, '\0');
  return inet_pton(family, written.c_str(), bytes.data()) == 1 ? bytes : "";
}

std::string address_text(const std::string& bytes) {
  std::array<char, INET6_ADDRSTRLEN> written{};
  return inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), written.data(), written.size());
}

// As sysfs writes a GID.
std::string unshortened_text(const std::string& bytes) {
  std::string written;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    written +=
        text("{}{:02x}", index > 0 && index % 2 == 0 ? ":" : "", static_cast<unsigned char>(bytes[index]));
  return written;
}

bool bit_at(const std::string& bytes, std::size_t bit) {
  return (static_cast<unsigned char>(bytes[bit / 8]) & (0x80U >> (bit % 8))) != 0;
}

void flip_bit(std::string& bytes, std::size_t bit) {
  bytes[bit / 8] = static_cast<char>(static_cast<unsigned char>(bytes[bit / 8]) ^ (0x80U >> (bit % 8)));
}

// The leading bits that must stay for the address to stay in, or out of, each range that has a meaning.
std::size_t bits_with_meaning(const std::string& bytes) {
  struct Range {
    const char* start;
    std::size_t bits, bits_kept_inside;
  };
  static constexpr std::array<Range, 11> ranges{{{"0.0.0.0", 8, 32},
                                                 {"10.0.0.0", 8, 8},
                                                 {"127.0.0.0", 8, 32},
                                                 {"169.254.0.0", 16, 16},
                                                 {"172.16.0.0", 12, 12},
                                                 {"192.168.0.0", 16, 16},
                                                 {"224.0.0.0", 3, 32},
                                                 {"::", 16, 128},
                                                 {"fe80::", 16, 64},
                                                 {"fc00::", 7, 8},
                                                 {"2000::", 3, 3}}};
  std::size_t kept = 0;
  for (const Range& range : ranges) {
    const std::string start = bytes_of(bytes.size() == 4 ? AF_INET : AF_INET6, range.start);
    if (start.empty()) continue;
    std::size_t shared = 0;
    while (shared < range.bits && bit_at(bytes, shared) == bit_at(start, shared)) ++shared;
    kept = std::max(kept, shared == range.bits ? range.bits_kept_inside : shared + 1);
  }
  return kept;
}

std::string only_prefix(std::string bytes, std::size_t bits) {
  for (std::size_t bit = bits; bit < 8 * bytes.size(); ++bit)
    if (bit_at(bytes, bit)) flip_bit(bytes, bit);
  return bytes;
}

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::string_view hex_and_colons_at_start_of(std::string_view words) {
  constexpr std::size_t longest = 64;
  words = words.substr(0, longest);
  return words.substr(0, words.find_first_not_of("0123456789abcdefABCDEF:"));
}

// Without a port or the colon of a message, as in "fd00::12: refused".
std::string ipv6_at_start_of(std::string_view words) {
  const std::string written(hex_and_colons_at_start_of(words));
  const bool is_whole = written.size() == words.size() || !is_alphanumeric(words[written.size()]);
  return is_whole && !bytes_of(AF_INET6, written).empty() ? written : written.substr(0, written.rfind(':'));
}

// Six pairs of digits for Ethernet, or twenty for InfiniBand; or "".
std::string_view hardware_address_at_start_of(std::string_view words) {
  std::size_t length = 0;
  const auto has_pair_at = [&](std::size_t at) {
    return at + 2 <= words.size() && std::isxdigit(static_cast<unsigned char>(words[at])) != 0 &&
           std::isxdigit(static_cast<unsigned char>(words[at + 1])) != 0 &&
           (at + 2 == words.size() || !is_alphanumeric(words[at + 2]));
  };
  constexpr std::size_t ethernet_length = 17, infiniband_length = 59;
  for (std::size_t at = 0; at < infiniband_length && has_pair_at(at); at += 3) {
    length = at + 2;
    if (length == words.size() || !contains(":-", words.substr(length, 1))) break;
  }
  return length == ethernet_length || length == infiniband_length ? words.substr(0, length) : "";
}

}  // namespace

// Whether a bit is flipped depends on the key and on the bits before it.
std::string AddressScrambler::scramble(const std::string& bytes, std::size_t network_bits) const {
  const auto [entry, is_new] = known_.try_emplace({bytes, network_bits}, bytes);
  if (!is_new) return entry->second;
  const bool is_network = only_prefix(bytes, network_bits) == bytes;
  for (std::size_t bit = bits_with_meaning(bytes); bit < (is_network ? network_bits : 8 * bytes.size());
       ++bit)
    if (bit_at(sha256(text("{} {} ", key_, bit) + only_prefix(bytes, bit)), 0)) flip_bit(entry->second, bit);
  return entry->second;
}

std::optional<std::string> AddressScrambler::replace_ipv4(std::string_view whole, std::size_t& at,
                                                          bool only_known) const {
  if (at > 1 && whole[at - 1] == '.' && is_digit(whole[at - 2])) return std::nullopt;
  std::string written(whole.substr(at, whole.find_first_not_of("0123456789.", at) - at));
  if (written.ends_with('.')) written.pop_back();
  // BSD's tools and tcpdump write the port as a fifth number.
  if (std::count(written.begin(), written.end(), '.') == 4) written.resize(written.rfind('.'));
  const std::string bytes = bytes_of(AF_INET, written);
  const auto known = known_.lower_bound({bytes, 0});
  if (bytes.empty() || (only_known && (known == known_.end() || known->first.first != bytes)))
    return std::nullopt;
  at += written.size();
  const std::string_view rest = whole.substr(at, 3);
  const auto prefix = rest.starts_with('/')
                          ? to_integer(rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1))
                          : std::nullopt;
  return address_text(
      scramble(bytes, static_cast<std::size_t>(std::clamp<std::int64_t>(prefix.value_or(32), 0, 32))));
}

std::optional<std::string> AddressScrambler::replace_ipv6(std::string_view whole, std::size_t& at) const {
  constexpr std::size_t unshortened_size = 39, mapped_ipv4_start = 12;
  const std::string written = ipv6_at_start_of(whole.substr(at));
  const std::size_t end = at + written.size();
  std::string bytes = bytes_of(AF_INET6, written);
  const bool goes_on_as_ipv4 = written.starts_with("::") && whole.substr(end).starts_with('.');
  if (bytes.empty() || (end < whole.size() && is_alphanumeric(whole[end])) || goes_on_as_ipv4)
    return std::nullopt;
  at = end;
  const bool stands_for_ipv4 = bytes.starts_with(std::string(10, '\0') + "\xff\xff");
  bytes = stands_for_ipv4 ? bytes.substr(0, mapped_ipv4_start) + scramble(bytes.substr(mapped_ipv4_start), 32)
                          : scramble(bytes, 128);
  return written.size() == unshortened_size ? unshortened_text(bytes) : address_text(bytes);
}

std::optional<std::string> AddressScrambler::replace_hardware(std::string_view whole, std::size_t& at) const {
  std::string written(hardware_address_at_start_of(whole.substr(at)));
  if (written.empty()) return std::nullopt;
  at += written.size();
  const std::string bytes = sha256(key_ + lower(written));
  for (std::size_t pair = 0; 3 * pair < written.size(); ++pair)
    written.replace(3 * pair, 2, text("{:02x}", static_cast<unsigned char>(bytes[pair])));
  return written;
}

std::optional<std::string> AddressScrambler::replace(std::string_view whole, std::size_t& at,
                                                     bool only_known) const {
  if (at > 0 && is_alphanumeric(whole[at - 1]) && !follows_short_option(whole, at)) return std::nullopt;
  if (auto replaced = replace_hardware(whole, at)) return replaced;
  if (auto replaced = replace_ipv4(whole, at, only_known)) return replaced;
  return replace_ipv6(whole, at);
}

}  // namespace cc
