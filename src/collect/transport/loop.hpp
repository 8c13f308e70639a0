// The head's one event loop, and a child process driven by it.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "lib/process/process.hpp"

namespace cc {

class Loop {
 public:
  Loop();
  enum class Event { readable, writable };
  // The callback may add and remove watches, but not destroy the object that it belongs to.
  void watch(int fd, Event event, std::function<void()> callback);
  void forget(int fd);
  // Runs the callbacks that are due, waiting at most this long for the first.
  void turn(Millis longest);

 private:
  Fd epoll_;
  std::unordered_map<int, std::function<void()>> callbacks_;
};

// A child whose output goes to callbacks and whose input never blocks the loop.
class Channel {
 public:
  using Sink = std::function<void(std::string_view)>;
  Channel(Loop& loop, const Command& command, Sink on_output, Sink on_error);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // Shared, because many channels send the same large data.
  void send(std::shared_ptr<const std::string> data);
  void send(std::string data) { send(std::make_shared<const std::string>(std::move(data))); }
  void close_input();
  void close_input_when_sent();
  void signal(int number) const { process_.signal(number); }
  // The exit status, once the child has ended and its output has been read.
  std::optional<int> finished();
  bool output_closed() const { return !process_.out; }
  Clock::duration quiet_for() const { return Clock::now() - last_activity_; }

 private:
  bool pump(Fd& stream, const Sink& sink);
  void flush();
  void close(Fd& stream);

  Loop& loop_;
  Process process_;
  Sink on_output_, on_error_;
  std::deque<std::shared_ptr<const std::string>> outbox_;
  std::size_t sent_ = 0;  // of the outbox's first item
  bool closes_when_sent_ = false;
  Clock::time_point last_activity_ = Clock::now();
};

}  // namespace cc
