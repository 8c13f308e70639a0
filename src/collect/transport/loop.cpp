#include "collect/transport/loop.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <array>

namespace cc {

Loop::Loop() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!epoll_) throw Error("cannot wait for events: {}", errno_text());
}

void Loop::watch(int fd, Event event, std::function<void()> callback) {
  epoll_event wanted{event == Event::readable ? EPOLLIN : EPOLLOUT, {}};
  wanted.data.fd = fd;
  if (callbacks_.emplace(fd, std::move(callback)).second) epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &wanted);
}

void Loop::forget(int fd) {
  if (callbacks_.erase(fd) > 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

void Loop::turn(Millis longest) {
  std::array<epoll_event, 1024> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(longest.count()));
  for (int index = 0; index < count; ++index) {
    const auto found = callbacks_.find(events[index].data.fd);
    if (found == callbacks_.end()) continue;
    const auto callback = found->second;  // a copy, since it may forget itself
    callback();
  }
}

Channel::Channel(Loop& loop, const Command& command, Sink on_output, Sink on_error)
    : loop_(loop), process_(command), on_output_(std::move(on_output)), on_error_(std::move(on_error)) {
  loop_.watch(process_.out.get(), Loop::Event::readable, [this] { pump(process_.out, on_output_); });
  loop_.watch(process_.err.get(), Loop::Event::readable, [this] { pump(process_.err, on_error_); });
}

Channel::~Channel() {
  for (Fd* stream : {&process_.in, &process_.out, &process_.err}) close(*stream);
}

void Channel::close(Fd& stream) {
  loop_.forget(stream.get());
  stream.close();
}

// Returns whether there was anything to read.
bool Channel::pump(Fd& stream, const Sink& sink) {
  std::string data;
  if (stream && !read_some(stream.get(), data)) close(stream);
  if (data.empty()) return false;
  last_activity_ = Clock::now();
  sink(data);
  return true;
}

void Channel::send(std::shared_ptr<const std::string> data) {
  if (!process_.in) return;
  outbox_.push_back(std::move(data));
  flush();
}

void Channel::flush() {
  while (!outbox_.empty()) {
    const std::string& data = *outbox_.front();
    const auto count = write(process_.in.get(), data.data() + sent_, data.size() - sent_);
    if (count < 0 && errno == EAGAIN)
      return loop_.watch(process_.in.get(), Loop::Event::writable, [this] { flush(); });
    if (count < 0) return close_input();
    last_activity_ = Clock::now();
    sent_ += static_cast<std::size_t>(count);
    if (sent_ < data.size()) continue;
    outbox_.pop_front();
    sent_ = 0;
  }
  loop_.forget(process_.in.get());
  if (closes_when_sent_) close_input();
}

void Channel::close_input_when_sent() {
  closes_when_sent_ = true;
  flush();
}

void Channel::close_input() {
  outbox_.clear();
  close(process_.in);
}

std::optional<int> Channel::finished() {
  const auto status = process_.status();
  // The pipes may stay open in a grandchild, so their end is not awaited.
  for (int reads = 0;
       status && reads < 32 && (pump(process_.out, on_output_) || pump(process_.err, on_error_)); ++reads) {
  }
  return status;
}

}  // namespace cc
