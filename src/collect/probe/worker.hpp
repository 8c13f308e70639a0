// A worker is a child in which the probe runs operations that may block. It leads a process group, so that
// whatever it starts ends with it. Forking costs more than most operations do, so a worker is used again
// unless an operation left children behind, or changed its directory or environment.
#pragma once

#include "collect/probe/protocol.hpp"

namespace cc {

// Both return a reply as JSON.
std::string failure(int id, Ending ending, const std::string& error);
std::string perform(const Implementation& operation, const Request& request, OperationContext& context);
// Null if this probe has no operation of that name.
const Implementation* find_operation(const Implementations& operations, const std::string& name);

class Worker {
 public:
  Worker(const Implementations& operations, const Request& request);  // throws Error
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { kill(-pid_, SIGKILL); }

  // Gives a free worker its next request. False if the worker has died.
  bool take(const Request& request);

  bool is_free() const { return output.ends_with("\n="); }
  bool stays() const { return output.ends_with("\n+") || tidies_up(); }
  bool tidies_up() const { return output.ends_with("\n*"); }
  void ask_to_end() const { kill(pid_, SIGTERM); }
  bool has_ended() const { return kill(pid_, 0) != 0; }

  int id;
  Clock::time_point deadline;
  Fd answer;
  // A reply and a newline. Then "=" if the worker is free, "+" if it stays, or "*" if it also tidies up.
  std::string output;

 private:
  Fd requests_;
  pid_t pid_;
};

}  // namespace cc
