#include "lib/net/sockets.hpp"

#include <linux/tcp.h>
#include <sys/socket.h>

namespace cc {

PortRange parse_port_range(std::string_view written) {
  const Strings bounds = split(before(written, ","), "-: ");
  const auto first = bounds.empty() ? 0 : to_integer(bounds.front()).value_or(0);
  const auto last = bounds.empty() ? 0 : to_integer(bounds.back()).value_or(0);
  if (first < 1 || last < first || last > 65535) return {};
  return {static_cast<int>(first), static_cast<int>(last)};
}

Fd tcp_socket(IpFamily family) {
  Fd socket(::socket(socket_family(family), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return socket;
  const linger reset{1, 0};
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

Listener listen_within(PortRange range, bool with_ipv6) {
  const IpAddress any{.is_v6 = with_ipv6};
  const int off = 0;
  for (int port = range.first; port <= range.last; ++port) {
    Fd socket = tcp_socket(any.family());
    if (socket && with_ipv6) setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    SocketAddress own(any, port);
    if (socket && bind(socket.get(), own.get(), own.length) == 0 && listen(socket.get(), SOMAXCONN) == 0 &&
        getsockname(socket.get(), own.get(), &own.length) == 0)
      return {std::move(socket), own.port()};
    if (errno != EADDRINUSE && errno != EACCES) throw Error("cannot listen: {}", errno_text());
  }
  return {};
}

}  // namespace cc
