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

  bool opens() const;
  bool reads() const;
  // The file that the call names, by its path or by a descriptor.
  std::string file() const;
  // How long the call may yet take at most, if the call only lets a given time pass.
  std::optional<std::chrono::seconds> sleep_length() const;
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
  std::int64_t number_ = -1;
  std::array<std::uint64_t, 3> arguments_{};
};

}  // namespace cc
