#include "collect/transport/session.hpp"

namespace cc {
namespace {

class LocalTransport final : public Transport {
 public:
  LocalTransport(Context context, const std::function<int(const std::string&)>& probe)
      : context_(std::move(context)) {
    session_.login().via = Via::local;
    Command command{{}, {}, true, SIGTERM, [&] { return probe(context_.delivery.marker); }};
    session_.start(command, {});
  }

  void advance() override { session_.advance(); }
  std::size_t pending() const override { return session_.state() < Session::State::running ? 1 : 0; }
  void send(const HostIds& hosts, const std::string& request) override {
    if (has(hosts, head_id)) session_.send(std::make_shared<const std::string>("* " + request + "\n"));
  }
  void heartbeat() override { session_.send(std::make_shared<const std::string>("\n")); }
  void drop(HostId host, const std::string& reason) override {
    if (host == head_id) session_.drop(reason);
  }
  void stop_logins() override {}
  void close() override { session_.close(); }
  bool closed() override { return session_.state() == Session::State::over; }

 private:
  Context context_;
  Session session_{context_, head_id};
};

}  // namespace

std::unique_ptr<Transport> make_local_transport(Transport::Context context,
                                                const std::function<int(const std::string&)>& probe) {
  return std::make_unique<LocalTransport>(std::move(context), probe);
}

}  // namespace cc
