// TCP sockets for checks that test the network.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/base/files.hpp"
#include "lib/net/address.hpp"

namespace cc {

struct PortRange {
  int first = 0, last = 0;  // zero: any ephemeral port
  CC_FIELDS(first, last)
  auto operator<=>(const PortRange&) const = default;
  int count() const { return last - first + 1; }
  bool holds(int port) const { return first <= port && port <= last; }
  // Someone has chosen it, most likely to suit a firewall.
  bool is_chosen() const { return first != 0 && (first > 1024 || last < 65535); }
};
// Reads "20000-20099" or "20000:20099". What is no valid range means any ephemeral port.
PortRange parse_port_range(std::string_view written);

// Non-blocking. Closing it drops what is unsent, and leaves no TIME_WAIT behind.
Fd tcp_socket(IpFamily family);

struct Listener {
  Fd socket;
  int port = 0;  // zero if the range had no free port
};
// Listens on the first free port of the range, as the launcher would. Throws Error.
Listener listen_within(PortRange range, bool with_ipv6);

}  // namespace cc
