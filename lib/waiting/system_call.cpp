#include "lib/waiting/system_call.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/files.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc {
namespace {

bool is_poll(std::int64_t number) {
#ifdef SYS_poll
  if (number == SYS_poll) return true;
#endif
  return number == SYS_ppoll;
}

// The path of an abstract socket begins with a zero byte, for which @ is written.
std::string path_in(const sockaddr_un& address, std::size_t length) {
  constexpr std::size_t start = offsetof(sockaddr_un, sun_path);
  if (address.sun_family != AF_UNIX || length <= start) return "";
  std::string path(address.sun_path, std::min(length - start, sizeof address.sun_path));
  if (path.front() == '\0') path.front() = '@';
  return before(path, {"\0", 1});
}

// Needs Linux 5.6. The calls have the same numbers on all architectures.
Fd copy_descriptor(pid_t process, int descriptor) {
  constexpr long open_process = 434, get_descriptor = 438;
  const Fd handle(static_cast<int>(syscall(open_process, process, 0)));
  return Fd(static_cast<int>(syscall(get_descriptor, handle.get(), descriptor, 0)));
}

}  // namespace

SystemCall::SystemCall(pid_t process) : process_(process) {
  const Strings words = split(Root().line(text("/proc/{}/syscall", process)));
  if (words.size() <= arguments_.size()) return;
  number_ = to_integer(words[0]).value_or(-1);
  for (std::size_t index = 0; index < arguments_.size(); ++index)
    arguments_.at(index) = std::strtoull(words[index + 1].c_str(), nullptr, 16);
}

std::string SystemCall::memory_at(std::uint64_t address, std::size_t size) const {
  const Fd memory(open(text("/proc/{}/mem", process_).c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(0, pread(memory.get(), bytes.data(), size, static_cast<off_t>(address))));
  return bytes;
}

bool SystemCall::opens() const {
#ifdef SYS_open
  if (number_ == SYS_open) return true;
#endif
  return number_ == SYS_openat;
}

bool SystemCall::reads() const { return number_ == SYS_read || number_ == SYS_readv; }

// Memory is read only for calls whose argument is known to be a path, since other calls point to the data.
std::string SystemCall::file() const {
  constexpr std::size_t longest_path = 512;
  const auto path_at = [&](std::uint64_t address) {
    return before(memory_at(address, longest_path), {"\0", 1});
  };
  switch (number_) {
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_mkdirat: return path_at(arguments_[1]);
    case SYS_chdir:
    case SYS_statfs:
    case SYS_execve: return path_at(arguments_[0]);
    case SYS_read:
    case SYS_write:
    case SYS_getdents64:
    case SYS_flock:
    case SYS_fcntl: return target_of_descriptor(process_, std::to_string(arguments_[0]));
    default: return "";
  }
}

std::optional<std::chrono::seconds> SystemCall::sleep_length() const {
  if (number_ != SYS_nanosleep && number_ != SYS_clock_nanosleep) return std::nullopt;
  timespec length{};
  const std::string bytes = memory_at(arguments_[number_ == SYS_nanosleep ? 0 : 2], sizeof length);
  std::memcpy(&length, bytes.data(), bytes.size());
  // Python names the time at which to wake up.
  timespec now{};
  if (number_ == SYS_clock_nanosleep && (arguments_[1] & TIMER_ABSTIME) != 0)
    clock_gettime(static_cast<clockid_t>(arguments_[0]), &now);
  return std::chrono::seconds(length.tv_sec - now.tv_sec);
}

std::optional<int> SystemCall::awaited_descriptor() const {
  if (has(std::array<std::int64_t, 4>{SYS_read, SYS_recvfrom, SYS_recvmsg, SYS_connect}, number_))
    return static_cast<int>(arguments_[0]);
  if (!is_poll(number_) || arguments_[1] != 1) return std::nullopt;
  pollfd polled{.fd = -1, .events = 0, .revents = 0};
  const std::string bytes = memory_at(arguments_[0], sizeof polled);
  std::memcpy(&polled, bytes.data(), bytes.size());
  return polled.fd;
}

std::string SystemCall::awaited_socket() const {
  const std::string target =
      target_of_descriptor(process_, std::to_string(awaited_descriptor().value_or(-1)));
  return before(after(target, "socket:["), "]");
}

SystemCall::Server SystemCall::unix_server() const {
  if (awaited_socket().empty()) return {};
  sockaddr_un address{};
  if (number_ == SYS_connect) {
    const std::string bytes = memory_at(arguments_[1], std::min(arguments_[2], sizeof address));
    std::memcpy(&address, bytes.data(), bytes.size());
    return {path_in(address, bytes.size())};
  }
  const Fd socket = copy_descriptor(process_, awaited_descriptor().value_or(-1));
  socklen_t length = sizeof address;
  if (getpeername(socket.get(), reinterpret_cast<sockaddr*>(&address), &length) != 0) return {};
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return {path_in(address, length), peer.pid};
}

}  // namespace cc
