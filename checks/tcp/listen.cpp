// The listening side. A stranger gets no byte, and cannot hold up anyone else.
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <list>

#include "lib/base/digest.hpp"
#include "tcp/facts.hpp"

namespace cc::checks::tcp {
namespace {

constexpr std::size_t most_strangers = 512;

struct Caller {
  Fd socket;
  IpAddress source;
  std::string received = {}, to_send = {};
  bool admitted = false;
};

class Answerer {
 public:
  explicit Answerer(const ListenArguments& arguments)
      : ranks(listen_within(arguments.rank_ports, arguments.with_ipv6)),
        daemon(listen_within(arguments.daemon_ports, arguments.with_ipv6)),
        arguments_(arguments) {}

  Listener ranks, daemon;

  [[noreturn]] void serve() {
    for (;;) {
      std::vector<pollfd> sockets{{ranks.socket.get(), POLLIN, 0}, {daemon.socket.get(), POLLIN, 0}};
      for (const auto& caller : callers_)
        sockets.push_back(
            {caller.socket.get(), static_cast<short>(caller.to_send.empty() ? POLLIN : POLLOUT), 0});
      poll(sockets.data(), sockets.size(), -1);
      auto ready = sockets.begin() + 2;
      callers_.remove_if([&](Caller& caller) { return (ready++)->revents != 0 && !attend(caller); });
      for (const pollfd& listening : {sockets[0], sockets[1]})
        if (listening.revents != 0) accept_from(listening.fd);
    }
  }

 private:
  void accept_from(int listening) {
    SocketAddress peer;
    Fd socket(accept4(listening, peer.get(), &peer.length, SOCK_NONBLOCK));
    const bool full = socket ? callers_.size() >= most_strangers : errno == EMFILE;
    const auto oldest = std::ranges::find(callers_, false, &Caller::admitted);
    if (full && oldest != callers_.end()) callers_.erase(oldest);
    if (socket) callers_.push_back({std::move(socket), peer.address()});
  }

  // Returns whether the connection stays open.
  bool attend(Caller& caller) const {
    if (caller.to_send.empty() && !read_some(caller.socket.get(), caller.received)) return false;
    if (!caller.admitted && caller.received.size() >= arguments_.token.size()) {
      if (caller.received != arguments_.token) return false;
      const Greeting greeting{proof_of(arguments_.token), htonl(static_cast<std::uint32_t>(arguments_.self)),
                              caller.source.bytes};
      caller.admitted = true;
      caller.received.clear();
      caller.to_send.assign(reinterpret_cast<const char*>(&greeting), greeting_size(caller.source));
    }
    if (caller.admitted && caller.received.size() >= bulk_size)
      caller.to_send = std::exchange(caller.received, {});
    if (caller.to_send.empty()) return true;
    const auto sent = send(caller.socket.get(), caller.to_send.data(), caller.to_send.size(), MSG_NOSIGNAL);
    if (sent > 0) caller.to_send.erase(0, static_cast<std::size_t>(sent));
    return sent >= 0 || errno == EAGAIN;
  }

  ListenArguments arguments_;
  std::list<Caller> callers_;
};

Ports start_listening(const ListenArguments& arguments, OperationContext& context) {
  raise_descriptor_limit();
  const auto answerer = std::make_shared<Answerer>(arguments);
  context.afterwards = [answerer] { answerer->serve(); };
  return {answerer->ranks.port, answerer->daemon.port};
}

}  // namespace

std::uint32_t proof_of(const std::string& token) {
  return htonl(static_cast<std::uint32_t>(std::stoul(short_digest(token).substr(0, 8), nullptr, 16)));
}

void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Implementations operations() {
  return {implement(open_listeners, start_listening), implement(dial_peers, dial_all),
          implement(find_parent, [](const CallbackName& parent, OperationContext& context) {
            return resolve({parent.name}, context.limit - 300ms).front();
          })};
}

}  // namespace cc::checks::tcp
