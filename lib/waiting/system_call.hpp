// The system call in which another process sleeps. Looking neither stops nor signals the process. Where
// ptrace is restricted, the kernel shows none of this, and every answer is empty.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>

#include "lib/base/text.hpp"

namespace cc {

class SystemCall {
 public:
  explicit SystemCall(pid_t process);

  enum class Kind {
    unknown,  // the kernel does not show it, or the process runs
    none,     // it sleeps outside any call, as for a page of a mapped file
    open,
    read,
    write,
    other_file,
    lock,
    socket,
    child,
    signal,
    futex,
    events,  // poll and its like
    timer,
    other
  };
  Kind kind() const;
  // The descriptor that the call takes as its first argument, or -1.
  int descriptor() const;
  // The file that the call names, by its path or by a descriptor.
  std::string file() const;
  // How long the call may yet take at most, if the call only lets a given time pass.
  std::optional<std::chrono::seconds> sleep_length() const;
  // Whether a wait for a futex, a signal or events ends by itself.
  bool has_time_limit() const;
  // Whether other processes can reach the futex, since it lies in shared memory.
  bool is_futex_shared() const;
  // The inode of the one socket that the call reads, polls or connects.
  std::string awaited_socket() const;
  // If that socket is a Unix socket to a server, the server's path and the process that listens there.
  struct Server {
    std::string path;
    pid_t process = 0;  // 0 while the server has no room for the connection
  };
  Server unix_server() const;

 private:
  std::optional<int> awaited_descriptor() const;
  std::string memory_at(std::uint64_t address, std::size_t size) const;

  pid_t process_;
  bool is_shown_ = false;
  std::int64_t number_ = -1;
  std::array<std::uint64_t, 6> arguments_{};
};

}  // namespace cc
