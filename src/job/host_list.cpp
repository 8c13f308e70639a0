#include "job/host_list.hpp"

#include <set>

namespace cc {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@";

}  // namespace

void require_plain(std::string_view word, std::string_view what) {
  constexpr std::size_t longest = 253;
  const auto odd = word.find_first_not_of(name_characters);
  if (odd != std::string_view::npos && static_cast<unsigned char>(word[odd]) >= 0x80)
    throw Error("'{}' is not a {}: it has a character outside ASCII, perhaps an invisible one",
                shorten(word, 60), what);
  if (word.empty() || word.size() > longest || odd != std::string_view::npos || word[0] == '-' ||
      word[0] == '.')
    throw Error("'{}' is not a {}", shorten(word, 60), what);
}

bool HostList::add(const Host& host) {
  if (!is_ipv6(host.name)) require_plain(host.name, "host name");
  if (!host.user.empty()) require_plain(host.user, "user name");
  const auto [position, is_new] = positions_.emplace(host.name, hosts_.size());
  if (is_new) {
    if (hosts_.size() == most_hosts) throw Error("more than {} hosts", most_hosts);
    hosts_.push_back(host);
    return false;
  }
  Host& known = hosts_[position->second];
  if (!host.user.empty() && !known.user.empty() && host.user != known.user)
    throw Error("{} is listed for both {} and {}", host.name, known.user, host.user);
  known.slots = known.slots.value_or(1) + host.slots.value_or(1);
  if (known.slots > most_slots) throw Error("{} has more than {} slots", host.name, most_slots);
  if (known.user.empty()) known.user = host.user;
  if (known.port == 0) known.port = host.port;
  if (host.max_slots) known.max_slots = host.max_slots;
  return true;
}

void HostList::remove(const Strings& names) {
  const std::set<std::string> unwanted(names.begin(), names.end());
  std::erase_if(hosts_, [&](const Host& host) { return unwanted.contains(host.name); });
  positions_.clear();
  for (const auto& host : hosts_) positions_.emplace(host.name, positions_.size());
}

Host parse_host_word(std::string_view word) {
  Host host;
  if (const auto at = word.rfind('@'); at != std::string_view::npos) {
    host.user = word.substr(0, at);
    require_plain(host.user, "user name");
    word.remove_prefix(at + 1);
  }
  host.name = is_ipv6(word) ? std::string(word) : before(word, ":");
  // In Open MPI's --host, * stands for the host's cores.
  if (host.name != word && !word.ends_with(":*")) host.slots = parse_slot_count(after(word, ":"), 1);
  return host;
}

HostList parse_host_option(const Strings& lists) {
  HostList hosts;
  for (const auto& word : expand_host_lists(lists))
    if (const Host host = parse_host_word(word); host.slots || !hosts.includes(host.name)) hosts.add(host);
  return hosts;
}

}  // namespace cc
