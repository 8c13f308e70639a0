// The dialling side: all of a host's connections at once.
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <list>
#include <set>

#include "tcp/facts.hpp"

namespace cc::checks::tcp {
namespace {

constexpr Millis quick_patience = 400ms;
constexpr Millis insistence_interval = 600ms;
// An unanswered ARP request or neighbour solicitation is reported after three seconds; a firewall's rejection
// comes at once.
constexpr Millis arp_timeout = 2500ms;

// Once a neighbour has answered ARP, only the kernels take part in a handshake, so silence soon means a drop.
// In that short time, a dial that insists calls more often.
constexpr Millis least_patience_with_neighbour = 1500ms;
constexpr Millis interval_while_unheard = 150ms;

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
  // Another call for the same dial has succeeded.
  bool is_moot() const { return attempt_.fate == Fate::ok; }
  Clock::time_point deadline() const { return deadline_; }
  const Attempt& attempt() const { return attempt_; }
  bool has_connected() const { return has_connected_; }
  void give_up() { finish(Fate::dropped); }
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
    const SocketAddress bound(dial_.from, 0);
    const SocketAddress remote(dial_.to, dial_.port);
    // Like Open MPI, bind the source address and leave the choice of device to the routing table.
    if (!dial_.from.empty() && bind(socket_.get(), bound.get(), bound.length) != 0)
      return finish(Fate::untried);
    if (connect(socket_.get(), remote.get(), remote.length) != 0 && errno != EINPROGRESS)
      return finish(errno == EHOSTUNREACH || errno == EINVAL ? Fate::no_route : fate_of(errno));
    SocketAddress local;
    getsockname(socket_.get(), local.get(), &local.length);
    source_ = local.address();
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
    // Of several calls for one dial, the call that got furthest counts. In a tie, the first to end counts.
    const bool got_further = fate == Fate::ok || (fate == Fate::bulk_stalled && !attempt_.connected());
    if (attempt_.fate == Fate::untried || got_further) attempt_.fate = fate;
    socket_.close();
  }

  // A listener that is crowded by strangers may hang up before it has read the token.
  void hung_up(int error) {
    const bool was_connected = error == 0 || error == ECONNRESET || error == EPIPE;
    if (!was_connected) return finish(fate_of(error));
    if (++redials_ > 2) return finish(greeted_ ? Fate::bulk_stalled : Fate::wrong_host);
    socket_.close();
    socket_ = tcp_socket(dial_.to.family());
    received_.clear();
    greeted_ = false;
    connect_to_peer();
  }

  void exchange() {
    if (!to_send_.empty()) {
      const auto sent = send(socket_.get(), to_send_.data(), to_send_.size(), MSG_NOSIGNAL);
      has_connected_ |= sent >= 0;
      if (sent >= 0)
        to_send_.erase(0, static_cast<std::size_t>(sent));
      else if (errno != EAGAIN)
        hung_up(errno);
      return;
    }
    if (!read_some(socket_.get(), received_)) return hung_up(errno);
    if (greeted_ && received_.size() >= bulk_size)
      finish(Fate::ok);
    else if (!greeted_ && received_.size() >= greeting_size(dial_.to))
      read_greeting();
  }

  void read_greeting() {
    Greeting greeting{};
    std::memcpy(&greeting, received_.data(), greeting_size(dial_.to));
    const auto host = static_cast<HostId>(ntohl(greeting.host));
    if (greeting.proof != proof_of(token_)) return finish(Fate::wrong_host);
    if (host != dial_.peer) {
      attempt_.answered_by = host;
      return finish(Fate::wrong_host);
    }
    if (const IpAddress seen{dial_.to.is_v6, greeting.source}; seen != source_) attempt_.rewritten = seen;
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
  IpAddress source_;
  std::string to_send_, received_;
  bool has_connected_ = false, greeted_ = false;
  int redials_ = 0;
};

// All the calls of one task.
class Dialler {
 public:
  Dialler(const DialArguments& arguments, Millis limit)
      : arguments_(arguments),
        deadline_(began_ + std::max<Millis>(3250ms, limit - 750ms)),
        neighbours_deadline_(began_ + std::max(least_patience_with_neighbour, limit * 3 / 8)) {
    for (const auto& dial : arguments.dials)
      result_.attempts.push_back(
          {dial.peer, dial.purpose, dial.from, dial.to, dial.bulk, Fate::untried, {}, {}, {}});
  }

  Attempts run() {
    start_dials();
    const std::size_t started_at_once = started_;
    for (int turn = 1; !calls_.empty(); start_dials()) {
      const auto next_turn = began_ + turn * interval_while_unheard;
      advance_calls(std::min(deadline_, next_turn));
      if (Clock::now() < next_turn) continue;
      const bool is_late = next_turn >= neighbours_deadline_;
      if (is_late) give_up_on_silent_neighbours(started_at_once);
      insist(/*also_if_heard=*/turn % (insistence_interval / interval_while_unheard) == 0, !is_late);
      turn = 1 + static_cast<int>((Clock::now() - began_) / interval_while_unheard);
    }
    return result_;
  }

 private:
  // False if the descriptors have run out.
  bool start_call(std::size_t index) {
    Fd socket = tcp_socket(arguments_.dials[index].to.family());
    if (!socket) return false;
    calls_.emplace_back(arguments_.dials[index], arguments_.token, result_.attempts[index], std::move(socket),
                        deadline_);
    if (calls_.back().done()) calls_.pop_back();
    return true;
  }

  void start_dials() {
    while (started_ < arguments_.dials.size() && Clock::now() < deadline_ && start_call(started_)) ++started_;
  }

  // Waits for any of the calls, or for `wake`, and takes out those that have ended.
  void advance_calls(Clock::time_point wake) {
    std::vector<pollfd> streams;
    for (const auto& call : calls_) {
      streams.push_back(call.stream());
      wake = std::min(wake, call.deadline());
    }
    poll(streams.data(), streams.size(), millis_until(wake));
    auto stream = streams.begin();
    for (Call& call : calls_) {
      call.advance((stream++)->revents != 0);
      if (call.has_connected()) heard_.insert(&call.attempt());
    }
    calls_.remove_if([](const Call& call) { return call.done() || call.is_moot(); });
  }

  // Only the first `dials` have had their full time.
  void give_up_on_silent_neighbours(std::size_t dials) {
    const std::set<IpAddress> neighbours = known_neighbours();
    for (Call& call : calls_)
      if (const Attempt& attempt = call.attempt(); &attempt < result_.attempts.data() + dials &&
                                                   !heard_.contains(&attempt) &&
                                                   neighbours.contains(attempt.to))
        call.give_up();
    calls_.remove_if([](const Call& call) { return call.done(); });
  }

  void insist(bool also_if_heard, bool if_unheard) {
    if (Clock::now() + insistence_interval > deadline_) return;
    for (std::size_t index = 0; index < started_; ++index) {
      const Attempt& attempt = result_.attempts[index];
      const bool is_due = also_if_heard || (if_unheard && !heard_.contains(&attempt));
      if (arguments_.dials[index].insist && attempt.fate == Fate::untried && is_due) start_call(index);
    }
  }

  const DialArguments& arguments_;
  Clock::time_point began_ = Clock::now(), deadline_, neighbours_deadline_;
  Attempts result_;
  std::list<Call> calls_;
  std::set<const Attempt*> heard_;  // a call of theirs has connected
  std::size_t started_ = 0;
};

}  // namespace

Attempts dial_all(const DialArguments& arguments, OperationContext& context) {
  raise_descriptor_limit();
  return Dialler(arguments, context.limit).run();
}

}  // namespace cc::checks::tcp
