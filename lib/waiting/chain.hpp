// Following a wait to whoever could end it: the other end of a pipe, the holder of a lock, or a child.
#pragma once

#include <set>

#include "lib/waiting/sleep.hpp"

namespace cc {

// Whether a wait will end, from the worst to the best. `with_rank` means that it is up to a rank of the job.
CC_ENUM(Outlook, never, with_rank, unknown, moves)

struct WaitChain {
  struct Link {
    pid_t id = 0;
    std::string name;
    Sleep sleep;
    CC_FIELDS(id, name, sleep)
  };
  std::vector<Link> links = {};  // each waits for the next; none for a process that does not wait
  Outlook outlook = Outlook::never;
  pid_t rank = 0;  // the process, for `with_rank`
  CC_FIELDS(links, outlook, rank)

  const Sleep& own() const { return links.front().sleep; }
  const Sleep& root() const { return links.back().sleep; }
};

// It sees the processes that exist when it is made.
class WaitFollower {
 public:
  // A chain ends at one of `ranks`. `relays` pass data on to other hosts, as a launcher's daemons do, so the
  // chain ends before them.
  WaitFollower(std::set<pid_t> ranks, std::set<pid_t> relays);

  // Where several could end a wait, the chain leads to the one with the best outlook.
  WaitChain follow(const ProcessEntry& waiter, const Sleep& sleep);

 private:
  using Processes = std::vector<ProcessEntry>;

  WaitChain chain_from(const ProcessEntry& waiter, const Sleep& sleep);
  WaitChain follow_holder(const ProcessEntry& holder);
  Processes holders_of(const ProcessEntry& waiter, const Sleep& sleep);
  Processes other_ends_of(const Sleep& sleep);
  void index_pipes();

  std::set<pid_t> ranks_, relays_;
  Processes all_ = list_processes();
  std::set<pid_t> visited_;
  // By a file's name and by whether they write to it, the positions in all_ of those that have it open.
  std::optional<std::map<std::pair<std::string, bool>, std::set<std::size_t>>> ends_;
};

// Of the pipe to which a descriptor writes: if it is full, whether anybody reads within this time. Nothing is
// read or written, and a file other than a pipe is not opened.
enum class PipeState { has_room, drains, stalled };
PipeState state_of_pipe(pid_t process, int descriptor, std::chrono::milliseconds time);

}  // namespace cc
