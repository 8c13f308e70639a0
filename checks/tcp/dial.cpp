// The dialling side: all of a host's connections at once.
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <list>

#include "tcp/facts.hpp"

namespace cc::checks::tcp {
namespace {

constexpr Millis quick_patience = 400ms;
// An unanswered ARP request is reported after three seconds; a firewall's rejection comes at once.
constexpr Millis arp_timeout = 2500ms;

class Call {
 public:
  Call(const Dial& dial, const std::string& token, Attempt& attempt, Fd socket, Clock::time_point deadline)
      : dial_(dial),
        token_(token),
        attempt_(attempt),
        socket_(std::move(socket)),
        deadline_(dial.quick ? began_ + quick_patience : deadline) {
    connect_to_peer();
  }

  bool done() const { return !socket_; }
  Clock::time_point deadline() const { return deadline_; }
  pollfd stream() const {
    return {socket_.get(), static_cast<short>(to_send_.empty() ? POLLIN : POLLOUT), 0};
  }

  void advance(bool ready) {
    if (ready) exchange();
    if (ready || Clock::now() < deadline_) return;
    // A call that had to wait for a descriptor did not get its full time.
    const bool had_time = dial_.quick || deadline_ - began_ > arp_timeout;
    finish(!had_time ? Fate::untried : greeted_ ? Fate::bulk_stalled : Fate::dropped);
  }

 private:
  void connect_to_peer() {
    sockaddr_in local = socket_address(dial_.from, 0);
    const sockaddr_in remote = socket_address(dial_.to, dial_.port);
    socklen_t length = sizeof local;
    // Like Open MPI, it binds the address and leaves the choice of device to the routing table.
    if (!dial_.from.empty() && bind(socket_.get(), reinterpret_cast<const sockaddr*>(&local), length) != 0)
      return finish(Fate::untried);
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&remote), sizeof remote) != 0 &&
        errno != EINPROGRESS)
      return finish(errno == EHOSTUNREACH || errno == EINVAL ? Fate::no_route : fate_of(errno));
    getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&local), &length);
    source_ = {ntohl(local.sin_addr.s_addr)};
    if (dial_.from.empty()) attempt_.source = source_;
    to_send_ = token_;
  }

  Fate fate_of(int error) const {
    if (error == ENETUNREACH) return Fate::no_route;
    if (error == EADDRNOTAVAIL || error == ENOBUFS) return Fate::untried;
    if (error == ETIMEDOUT) return Fate::dropped;
    return error == EHOSTUNREACH && Clock::now() - began_ > arp_timeout ? Fate::no_neighbour : Fate::rejected;
  }

  void finish(Fate fate) {
    attempt_.fate = fate;
    socket_.close();
  }

  // A listener that is crowded by strangers may hang up before it has read the token.
  void hung_up(int error) {
    const bool was_connected = error == 0 || error == ECONNRESET || error == EPIPE;
    if (!was_connected) return finish(fate_of(error));
    if (++redials_ > 2) return finish(greeted_ ? Fate::bulk_stalled : Fate::wrong_host);
    socket_.close();
    socket_ = tcp_socket();
    received_.clear();
    greeted_ = false;
    connect_to_peer();
  }

  void exchange() {
    if (!to_send_.empty()) {
      const auto sent = send(socket_.get(), to_send_.data(), to_send_.size(), MSG_NOSIGNAL);
      if (sent >= 0)
        to_send_.erase(0, static_cast<std::size_t>(sent));
      else if (errno != EAGAIN)
        hung_up(errno);
      return;
    }
    if (!read_some(socket_.get(), received_)) return hung_up(errno);
    if (greeted_ && received_.size() >= bulk_size)
      finish(Fate::ok);
    else if (!greeted_ && received_.size() >= sizeof(Greeting))
      read_greeting();
  }

  void read_greeting() {
    Greeting greeting{};
    std::memcpy(&greeting, received_.data(), sizeof greeting);
    const auto host = static_cast<HostId>(ntohl(greeting.host));
    if (greeting.proof != proof_of(token_)) return finish(Fate::wrong_host);
    if (host != dial_.peer) {
      attempt_.answered_by = host;
      return finish(Fate::wrong_host);
    }
    if (const Ipv4 seen{ntohl(greeting.source)}; seen != source_) attempt_.rewritten = seen;
    if (!dial_.bulk) return finish(Fate::ok);
    greeted_ = true;
    received_.clear();
    to_send_.assign(bulk_size, '.');
  }

  const Dial& dial_;
  const std::string& token_;
  Attempt& attempt_;
  Fd socket_;
  Clock::time_point began_ = Clock::now(), deadline_;
  Ipv4 source_;
  std::string to_send_, received_;
  bool greeted_ = false;
  int redials_ = 0;
};

}  // namespace

Attempts dial_all(const DialArguments& arguments, OperationContext& context) {
  raise_descriptor_limit();
  const auto deadline = Clock::now() + std::max<Millis>(3250ms, context.limit - 750ms);
  Attempts result;
  for (const auto& dial : arguments.dials)
    result.attempts.push_back(
        {dial.peer, dial.purpose, dial.from, dial.to, dial.bulk, Fate::untried, {}, {}, {}});
  std::list<Call> calls;
  for (std::size_t next = 0;;) {
    for (; next < arguments.dials.size() && Clock::now() < deadline; ++next) {
      Fd socket = tcp_socket();
      if (!socket) break;
      if (calls
              .emplace_back(arguments.dials[next], arguments.token, result.attempts[next], std::move(socket),
                            deadline)
              .done())
        calls.pop_back();
    }
    if (calls.empty()) return result;
    std::vector<pollfd> streams;
    auto wake = deadline;
    for (const auto& call : calls) {
      streams.push_back(call.stream());
      wake = std::min(wake, call.deadline());
    }
    poll(streams.data(), streams.size(), millis_until(wake));
    auto stream = streams.begin();
    calls.remove_if([&](Call& call) {
      call.advance((stream++)->revents != 0);
      return call.done();
    });
  }
}

}  // namespace cc::checks::tcp
