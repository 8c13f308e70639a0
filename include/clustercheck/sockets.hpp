// TCP sockets for checks that test the network.
#pragma once

#include "clustercheck/data_plane.hpp"

namespace cc {

// Non-blocking. Closing it drops what is unsent, and leaves no TIME_WAIT behind.
Fd tcp_socket();

struct Listener {
  Fd socket;
  int port = 0;  // zero if the range had no free one
};
// On the first free port of the range, as the launcher would take it. Throws Error.
Listener listen_within(PortRange range);

}  // namespace cc
