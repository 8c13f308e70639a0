// Replaces what identifies a site in a snapshot, so that it is still judged to the same findings.
#pragma once

#include "model/snapshot.hpp"
#include "redact/harmless_words.hpp"

namespace cc {

// Whether `at` is where the value starts in a word such as -wnode2.
bool follows_short_option(std::string_view whole, std::size_t at);

// Keeps the length of the prefix that two addresses share, so subnets and routes still hold. Private,
// loopback and link-local addresses stay so, and public ones public.
class AddressScrambler {
 public:
  explicit AddressScrambler(std::string key) : key_(std::move(key)) {}
  // The replacement of the address that starts at `at`, which moves past it. Nothing if none starts there.
  // With `only_known`, an IPv4 address counts only if it has been replaced before.
  std::optional<std::string> replace(std::string_view whole, std::size_t& at, bool only_known) const;

 private:
  // The address of a network, such as 10.1.0.0/16, stays the address of a network.
  IpAddress scramble(const Cidr& original) const;
  std::optional<std::string> replace_hardware(std::string_view whole, std::size_t& at) const;
  std::optional<std::string> replace_ipv4(std::string_view whole, std::size_t& at, bool only_known) const;
  std::optional<std::string> replace_ipv6(std::string_view whole, std::size_t& at) const;

  std::string key_;
  mutable std::map<Cidr, IpAddress> known_;
};

// Keeps which names are equal, but for case or domain, and which have characters that a launcher refuses.
class NameTable {
 public:
  // Adds the hosts, users and homes that a string of this kind names.
  void learn(const std::string& value, TextKind kind);
  // The replacement of the name that starts at `at`, which moves past it. Nothing if no known name starts
  // there.
  std::optional<std::string> replace(std::string_view whole, std::size_t& at) const;
  // As `replace`, for a range such as node[1-3] that has a known host.
  std::optional<std::string> replace_range(std::string_view whole, std::size_t& at) const;

 private:
  enum class Kind { host, domain, user };
  void add_hosts(const std::string& list);
  void add_server(const std::string& source);
  void add_host(const std::string& name);
  void add_user(const std::string& name);
  void add_home(const std::string& path);
  void add(Kind kind, const std::string& name, const std::string& stem);

  std::unordered_map<std::string, std::string> hosts_, others_;  // aliases by name; hosts in lower case
  std::map<Kind, int> counts_;
  std::set<std::size_t, std::greater<>> lengths_;
};

class Redaction {
 public:
  // Learns the names in these snapshots. The first also gives the key for addresses and fingerprints.
  explicit Redaction(const std::vector<const Snapshot*>& snapshots);

  Snapshot of_snapshot(const Snapshot& snapshot) const;
  std::string of(const std::string& value, const Shape& shape = {}) const;
  // How many different quotations and remarks have been left out so far.
  std::size_t count_left_out() const { return left_out_.size(); }

 private:
  std::string of_unvouched(const std::string& words, TextKind kind) const;
  std::string of_text(std::string_view words, bool is_version = false) const;
  std::string of_word(const std::string& word, const char* further_words) const;
  std::string of_configuration_line(const std::string& line) const;

  std::string key_;
  AddressScrambler addresses_;
  NameTable names_;
  std::set<std::string> own_words_, host_labels_;
  HarmlessWords harmless_words_;
  mutable std::map<std::string, std::size_t> left_out_;  // by the text, its number
};

// Of the attribute's values. An attribute that this build does not know is free text.
Shape shape_of_attribute(const std::string& name);
// Of the operation's answers, in the same way.
Shape shape_of_facts(const std::string& operation);

}  // namespace cc
