// A node on which no task starts may have a sound daemon, and a folder of LD_LIBRARY_PATH that stops even the
// shell. A step without that variable tells the two apart.
#pragma once

#include "collect/transport/transport.hpp"

namespace cc {

class SilentNodes {
 public:
  // Takes the hosts by the scheduler's names. Their logins get the cause as soon as it is known.
  SilentNodes(Transport::Context& context, const std::map<std::string, HostId>& hosts);

  bool has_had_its_time() { return step_->finished() || Clock::now() > deadline_; }
  // Asks the step to end, and hands it over.
  std::unique_ptr<Channel> retire();

 private:
  std::unique_ptr<Channel> step_;
  Clock::time_point deadline_ = Clock::now() + 1s;
};

}  // namespace cc
