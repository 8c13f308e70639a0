// Counters that grow when the job's ranks on this host work.
#pragma once

#include "hung/host.hpp"

namespace cc::checks::hung {

// What members have written so far.
struct Written {
  std::int64_t own = 0;     // by the program's main thread, and by the processes that it waits for
  std::int64_t stored = 0;  // to files, by any thread or process
  CC_FIELDS(own, stored)

  // A thread or a script beside the program may write a heartbeat, so only their bulk counts.
  bool shows_work_since(const Written& earlier, Millis time) const;
};
Written written_by(const Unit& unit);

// Takes its first reading when it is made.
class TrafficMeter {
 public:
  explicit TrafficMeter(const Census& census);

  struct Reading {
    Traffic traffic;
    std::vector<IpAddress> peers;  // of all connections that have lasted
    std::set<pid_t> senders;       // by Member::id
  };
  Reading read() const;

 private:
  std::map<std::string, pid_t> owners_;  // the ranks' sockets, by inode
  std::map<std::string, std::uint64_t> first_bytes_ = bytes_carried();
  bool uses_rdma_ = false;
  std::optional<std::int64_t> first_packets_;
  Clock::time_point began_ = Clock::now();
};

// For --watch: the sums over this host's ranks. They cost no login, and show most jobs to advance.
struct Totals {
  int ranks = 0;
  Written written = {};
  std::int64_t carried = 0;  // by the ranks' TCP connections
  CC_FIELDS(ranks, written, carried)

  bool shows_work_since(const Totals& earlier, Millis time) const;
};
Totals totals_of(const Census& census);

}  // namespace cc::checks::hung
