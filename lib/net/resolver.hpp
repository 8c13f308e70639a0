// Names as this machine's own resolver sees them. It is asked through getent, because a static
// program must not load the machine's NSS modules.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process.hpp"

namespace cc {

struct Lookup {
  HostName name;
  Strings addresses;       // in the resolver's order
  HostName canonical;      // where it differs from the name
  bool timed_out = false;  // no verdict either way
  bool from_file = false;  // /etc/hosts has this answer
  CC_FIELDS(name, addresses, canonical, timed_out, from_file)
};

// Looks the names up concurrently.
std::vector<Lookup> resolve(const Strings& names, Millis limit);

// How many names of one batch have some property, as far as getent's output tells.
enum class Share { none, some, all };

// The names that have the property. One call of getent answers for all, and the list is halved only where
// some have it. `database` is getent's, such as ahosts.
Strings pick_names(const Strings& names, const std::string& database, Millis limit,
                   const std::function<Share(const Output&)>& share_in);

struct HostsLine {
  std::string address;
  Strings names;
};
std::vector<HostsLine> read_hosts_file();

}  // namespace cc
