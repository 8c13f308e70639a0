#include "lib/base/digest.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

// As sysfs writes a GID.
std::string unshortened_text(const IpAddress& address) {
  Strings groups;
  for (std::size_t at = 0; at < address.bytes.size(); at += 2)
    groups.push_back(text("{:02x}{:02x}", address.bytes[at], address.bytes[at + 1]));
  return join(groups, ":");
}

IpAddress only_prefix(const IpAddress& address, int bits) { return Cidr{address, bits}.network().address; }

// The leading bits that must stay for the address to stay in, or out of, each range that has a meaning.
int bits_with_meaning(const IpAddress& address) {
  // For each range, the bits that stay in an address inside it.
  static const std::map<std::string, int> ranges{
      {"0.0.0.0/8", 32},     {"10.0.0.0/8", 8},      {"127.0.0.0/8", 32}, {"169.254.0.0/16", 16},
      {"172.16.0.0/12", 12}, {"192.168.0.0/16", 16}, {"224.0.0.0/3", 32}, {"::/16", 128},
      {"fe80::/16", 64},     {"fc00::/7", 8},        {"2000::/3", 3}};
  int kept = 0;
  for (const auto& [written, kept_inside] : ranges) {
    const Cidr range = Cidr::from_text(written);
    if (range.address.is_v6 != address.is_v6) continue;
    int telling_bits = 1;
    while (telling_bits < range.prefix && Cidr{range.address, telling_bits}.holds(address)) ++telling_bits;
    kept = std::max(kept, range.holds(address) ? kept_inside : telling_bits);
  }
  return kept;
}

// `rest` is the text after the address, which may begin with a prefix length.
Cidr with_prefix(const IpAddress& address, std::string_view rest) {
  rest = rest.substr(0, 4);
  const auto prefix = rest.starts_with('/')
                          ? to_integer(rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1))
                          : std::nullopt;
  const std::int64_t all = address.bit_count();
  return {address, static_cast<int>(std::min(prefix.value_or(all), all))};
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
  return is_whole && is_ipv6(written) ? written : written.substr(0, written.rfind(':'));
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
IpAddress AddressScrambler::scramble(const Cidr& original) const {
  const IpAddress& address = original.address;
  const auto [entry, is_new] = known_.try_emplace(original, address);
  if (!is_new) return entry->second;
  const int end = original.network() == original ? original.prefix : address.bit_count();
  for (int bit = bits_with_meaning(address); bit < end; ++bit) {
    const auto prefix = only_prefix(address, bit).bytes;
    const std::string digest = sha256(text("{} {} ", key_, bit) +
                                      std::string(prefix.begin(), prefix.begin() + address.bit_count() / 8));
    if (static_cast<unsigned char>(digest[0]) >= 0x80)
      entry->second.bytes[bit / 8] ^= 0x80U >> static_cast<unsigned>(bit % 8);
  }
  return entry->second;
}

std::optional<std::string> AddressScrambler::replace_ipv4(std::string_view whole, std::size_t& at,
                                                          bool only_known) const {
  if (at > 1 && whole[at - 1] == '.' && is_digit(whole[at - 2])) return std::nullopt;
  std::string written(whole.substr(at, whole.find_first_not_of("0123456789.", at) - at));
  if (written.ends_with('.')) written.pop_back();
  // BSD's tools and tcpdump write the port as a fifth number.
  if (std::count(written.begin(), written.end(), '.') == 4) written.resize(written.rfind('.'));
  const auto address = IpAddress::parse(written);
  if (!address) return std::nullopt;
  const auto known = known_.lower_bound({*address, 0});
  if (only_known && (known == known_.end() || known->first.address != *address)) return std::nullopt;
  at += written.size();
  return scramble(with_prefix(*address, whole.substr(at))).to_text();
}

std::optional<std::string> AddressScrambler::replace_ipv6(std::string_view whole, std::size_t& at) const {
  constexpr std::size_t unshortened_size = 39;
  const std::string written = ipv6_at_start_of(whole.substr(at));
  const std::size_t end = at + written.size();
  const bool goes_on_as_ipv4 = written.starts_with("::") && whole.substr(end).starts_with('.');
  if (!is_ipv6(written) || (end < whole.size() && is_alphanumeric(whole[end])) || goes_on_as_ipv4)
    return std::nullopt;
  at = end;
  IpAddress address = IpAddress::from_text(written);
  if (const auto mapped = address.mapped_v4())
    address = IpAddress::from_text("::ffff:" + scramble({*mapped, 32}).to_text());
  else
    address = scramble(with_prefix(address, whole.substr(at)));
  return written.size() == unshortened_size ? unshortened_text(address) : address.to_text();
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
