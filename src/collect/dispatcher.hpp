// Sends tasks to hosts and files their replies in the evidence.
#pragma once

#include "collect/transport/transport.hpp"

namespace cc {

class Dispatcher {
 public:
  Dispatcher(Evidence& evidence, const Transports& transports, Millis limit);

  // `owner` is a number that the caller picks, to ask is_busy about these tasks.
  void submit(Tasks tasks, std::size_t owner, bool is_provisional = false);
  bool is_busy(std::size_t owner) const { return owner < open_.size() && open_[owner] > 0; }
  // Takes an owner's provisional results out of the evidence. If the same is then submitted for the same
  // host, the result is put back, and nothing is sent. The owner must not be busy.
  void set_aside(std::size_t owner);
  // For a run that is cut short: puts back all that was set aside and has no newer result.
  void put_back();
  // Sends what the window allows, and gives up on hosts that have gone silent.
  void advance();
  // Throws Error for a reply that was not asked for or is malformed.
  void accept(HostId host, const std::string& json);
  void note_sign_of_life(HostId host) { last_heard_[host] = Clock::now(); }

 private:
  struct Submitted {
    Task task;
    std::size_t owner;
    std::size_t hosts_sent = 0;
    std::string digest = {};  // of a provisional task
  };
  struct Awaited {
    Clock::time_point sent;
    std::int64_t asked_ms;
    bool in_window = true;
  };
  using Key = std::pair<HostId, std::size_t>;  // host and task
  using AwaitedMap = std::map<Key, Awaited>;

  void send_more();
  void give_up_on_silent_hosts();
  AwaitedMap::iterator finish(AwaitedMap::iterator awaited);

  Evidence& evidence_;
  const Transports& transports_;
  Millis limit_;
  std::size_t window_, in_window_ = 0;
  std::deque<Submitted> tasks_;
  std::size_t next_task_ = 0;
  std::vector<std::size_t> open_;  // by owner, the results still to come
  AwaitedMap awaited_;
  std::map<std::pair<std::string, HostId>, std::pair<std::string, Result>>
      set_aside_;  // by the task's digest; with its key
  std::vector<Clock::time_point> last_heard_;
  Clock::time_point next_review_;
  std::unordered_map<std::string, Value> known_facts_;
};

}  // namespace cc
