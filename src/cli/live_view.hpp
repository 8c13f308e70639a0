// What a terminal shows while the run lasts: a line for each fault so far, and below them what is being done.
#pragma once

#include "model/outcome.hpp"

namespace cc {

class LiveView {
 public:
  // Replaces the last line. An empty text clears it.
  void show_activity(const std::string& activity);
  // Unless a fault of that kind has been shown for all its hosts.
  void show_fault(const Finding& finding);

 private:
  void write(const std::string& line, const char* ending);

  bool has_written_ = false;
  std::set<std::pair<std::string, HostId>> shown_;
};

}  // namespace cc
