// TCP streams: a sink that discards, and a sender that reads the kernel's own counters.
#include <linux/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <list>

#include "speed/facts.hpp"

namespace cc::checks::speed {
namespace {

constexpr std::size_t chunk_bytes = 1U << 18U, most_callers = 64;
// Long enough for a lost SYN to be sent again.
constexpr Millis time_to_connect = 1200ms;

struct Inflow {
  Fd socket;
  std::string greeting = {};
};

// Returns whether the connection stays open.
bool drain(Inflow& inflow, const std::string& token) {
  if (inflow.greeting.size() < token.size())
    return read_some(inflow.socket.get(), inflow.greeting) &&
           token.starts_with(inflow.greeting.substr(0, token.size()));
  const auto count = recv(inflow.socket.get(), nullptr, 16 * chunk_bytes, MSG_TRUNC);
  return count > 0 || (count < 0 && errno == EAGAIN);
}

[[noreturn]] void discard_for_ever(const Listener& listener, const std::string& token) {
  for (std::list<Inflow> inflows;;) {
    std::vector<pollfd> sockets{{listener.socket.get(), POLLIN, 0}};
    for (const Inflow& inflow : inflows) sockets.push_back({inflow.socket.get(), POLLIN, 0});
    poll(sockets.data(), sockets.size(), -1);
    auto ready = sockets.begin();
    inflows.remove_if([&](Inflow& inflow) { return (++ready)->revents != 0 && !drain(inflow, token); });
    if (sockets.front().revents == 0) continue;
    if (inflows.size() == most_callers) inflows.pop_front();
    if (Fd socket{accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK)})
      inflows.push_back({std::move(socket)});
  }
}

Sink start_sink(const SinkArguments& arguments, OperationContext& context) {
  const auto listener = std::make_shared<Listener>(listen_within(arguments.ports, arguments.with_ipv6));
  context.afterwards = [listener, token = arguments.token] { discard_for_ever(*listener, token); };
  return {listener->port};
}

// The socket is closed if it could not connect.
Fd connect_to_sink(const Stream& stream, const std::string& token, Clock::time_point deadline) {
  Fd socket = tcp_socket(stream.to.family());
  const SocketAddress local(stream.from, 0);
  const SocketAddress remote(stream.to, stream.port);
  if (!stream.from.empty() && bind(socket.get(), local.get(), local.length) != 0) return {};
  if (connect(socket.get(), remote.get(), remote.length) != 0 && errno != EINPROGRESS) return {};
  pollfd writable{socket.get(), POLLOUT, 0};
  poll(&writable, 1, millis_until(deadline));
  return writable.revents == POLLOUT && write_all(socket.get(), token) ? std::move(socket) : Fd();
}

void keep_full(const std::vector<Fd>& sockets, Clock::time_point until) {
  static const std::string zeros(chunk_bytes, '\0');
  std::vector<pollfd> streams;
  for (const Fd& socket : sockets) streams.push_back({socket.get(), POLLOUT, 0});
  while (Clock::now() < until) {
    poll(streams.data(), streams.size(), millis_until(until));
    for (pollfd& stream : streams)
      if (stream.revents != 0 && send(stream.fd, zeros.data(), zeros.size(), MSG_NOSIGNAL) < 0 &&
          errno != EAGAIN)
        stream.fd = -1;
  }
}

tcp_info counters_of(const Fd& socket) {
  tcp_info counters{};
  socklen_t length = sizeof counters;
  getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &counters, &length);
  return counters;
}

// The first quarter is left out of the rate, since a connection starts slowly.
Streamed stream_all(const StreamArguments& arguments, OperationContext& /*context*/) {
  const auto deadline = Clock::now() + time_to_connect;
  std::vector<Fd> sockets;
  for (const Stream& stream : arguments.streams)
    sockets.push_back(connect_to_sink(stream, arguments.token, deadline));
  const Millis quarter(arguments.duration_ms / 4);
  keep_full(sockets, Clock::now() + quarter);
  const auto began = Clock::now();
  std::vector<std::uint64_t> acknowledged_before;
  for (const Fd& socket : sockets) acknowledged_before.push_back(counters_of(socket).tcpi_bytes_acked);
  keep_full(sockets, began + 3 * quarter);
  const auto microseconds =
      std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - began).count() + 1;
  Streamed streamed;
  for (std::size_t index = 0; index < sockets.size(); ++index) {
    const tcp_info counters = counters_of(sockets[index]);
    const auto bytes = static_cast<std::int64_t>(counters.tcpi_bytes_acked - acknowledged_before[index]);
    const std::int64_t round_trip = counters.tcpi_min_rtt != 0 ? counters.tcpi_min_rtt : counters.tcpi_rtt;
    // A stream that has stalled is very slow, which is not the same as not measured.
    const std::int64_t kilobits = std::max<std::int64_t>(bytes * 8000 / microseconds, 1);
    const Figures figures{kilobits, round_trip, counters.tcpi_segs_out, counters.tcpi_total_retrans};
    streamed.figures.push_back(counters.tcpi_bytes_acked > 0 ? figures : Figures{});
  }
  return streamed;
}

}  // namespace

Implementations operations() {
  Implementations all{implement(open_sink, start_sink), implement(send_streams, stream_all),
                      implement(watch_load, measure_load)};
  append(all, verbs::implement_all(rdma_steps));
  return all;
}

}  // namespace cc::checks::speed
