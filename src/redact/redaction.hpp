// Replaces what identifies a site in a snapshot, so that it is still judged to the same findings.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "lib/process/process.hpp"

namespace cc {

// Whether `at` is where the value starts in a word such as -wnode2.
bool follows_short_option(std::string_view whole, std::size_t at);

// Keeps the length of the prefix that two addresses share, so subnets and routes still hold. Private,
// loopback and link-local addresses stay so, and public ones public.
class AddressScrambler {
 public:
  explicit AddressScrambler(std::string key) : key_(std::move(key)) {}
  // The replacement of the address that starts at `at`, which moves past it. Nothing if none starts there.
  std::optional<std::string> replace(std::string_view whole, std::size_t& at) const;

 private:
  // The address of a network of that many bits stays one.
  std::string scramble(const std::string& bytes, std::size_t network_bits) const;
  std::optional<std::string> replace_hardware(std::string_view whole, std::size_t& at) const;
  std::optional<std::string> replace_ipv4(std::string_view whole, std::size_t& at) const;
  std::optional<std::string> replace_ipv6(std::string_view whole, std::size_t& at) const;

  std::string key_;
  mutable std::map<std::pair<std::string, std::size_t>, std::string> known_;
};

// Keeps which names are equal, but for case or domain, and which have characters that a launcher refuses.
class NameTable {
 public:
  void add_host(const std::string& name);
  void add_user(const std::string& name);
  void add_home(const std::string& path);
  // As AddressScrambler's.
  std::optional<std::string> replace(std::string_view whole, std::size_t& at) const;
  // The same for a range such as node[1-3], if it has a known host.
  std::optional<std::string> replace_range(std::string_view whole, std::size_t& at) const;

 private:
  enum class Kind { host, domain, user, home };
  struct Alias {
    Kind kind;
    std::string text;
  };
  void add(Kind kind, const std::string& name, const std::string& stem);

  std::unordered_map<std::string, Alias> hosts_, others_;  // the first in lower case
  std::map<Kind, int> counts_;
  std::set<std::size_t, std::greater<>> lengths_;
};

// The snapshot without these values in what launchers and ranks printed.
std::string without_secrets(const std::string& snapshot, Strings secrets);

class Redaction {
 public:
  // Learns the names in these snapshots. The first also gives the key for addresses and fingerprints.
  explicit Redaction(const Strings& snapshots);
  std::string of_snapshot(const std::string& snapshot) const;
  std::string of_text(std::string_view words) const;
  // Only the key of an attribute, after its first dot, comes from the site.
  std::string of_attribute_name(const std::string& name) const;
  std::string of_configuration_line(const std::string& line) const;

 private:
  std::string key_;
  AddressScrambler addresses_;
  NameTable names_;
};

}  // namespace cc
