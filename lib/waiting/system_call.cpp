#include "lib/waiting/system_call.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "lib/base/files.hpp"
#include "lib/waiting/memory.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc {
namespace {

using Kind = SystemCall::Kind;

// What a call's arguments mean.
enum class Subject { none, descriptor, first_path, second_path };
struct Limit {
  int argument = -1;
  bool is_pointer = true;  // null for no limit; otherwise it is in milliseconds, and negative for none
};
struct Signature {
  Kind kind = Kind::other;
  Subject subject = Subject::none;
  Limit limit = {};
};

Signature signature_of(std::int64_t number) {
  switch (number) {
    case SYS_openat: return {Kind::open, Subject::second_path};
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv: return {Kind::read, Subject::descriptor};
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev: return {Kind::write, Subject::descriptor};
    case SYS_getdents64:
    case SYS_fstat:
    case SYS_lseek:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ftruncate:
    case SYS_fallocate: return {Kind::other_file, Subject::descriptor};
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_readlinkat:
    case SYS_unlinkat:
    case SYS_mkdirat: return {Kind::other_file, Subject::second_path};
    case SYS_chdir:
    case SYS_statfs:
    case SYS_execve: return {Kind::other_file, Subject::first_path};
    case SYS_close: return {Kind::other_file};
    case SYS_flock:
    case SYS_fcntl: return {Kind::lock, Subject::descriptor};
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg: return {Kind::socket, Subject::descriptor};
    case SYS_wait4:
    case SYS_waitid: return {Kind::child};
    case SYS_rt_sigsuspend: return {Kind::signal};
    case SYS_rt_sigtimedwait: return {Kind::signal, Subject::none, {2}};
    case SYS_futex: return {Kind::futex, Subject::none, {3}};
    case SYS_ppoll: return {Kind::events, Subject::none, {2}};
    case SYS_pselect6: return {Kind::events, Subject::none, {4}};
    case SYS_epoll_pwait: return {Kind::events, Subject::none, {3, false}};
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall: return {Kind::timer};
#ifdef SYS_open  // newer architectures lack these
    case SYS_open: return {Kind::open, Subject::first_path};
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
    case SYS_rename:
    case SYS_mkdir: return {Kind::other_file, Subject::first_path};
    case SYS_pause: return {Kind::signal};
    case SYS_poll: return {Kind::events, Subject::none, {2, false}};
    case SYS_select: return {Kind::events, Subject::none, {4}};
    case SYS_epoll_wait: return {Kind::events, Subject::none, {3, false}};
#endif
    default: return {};
  }
}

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
  is_shown_ = words.size() > 1;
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

SystemCall::Kind SystemCall::kind() const {
  if (number_ < 0) return is_shown_ ? Kind::none : Kind::unknown;
  return signature_of(number_).kind;
}

int SystemCall::descriptor() const {
  return signature_of(number_).subject == Subject::descriptor ? static_cast<int>(arguments_[0]) : -1;
}

// Memory is read only for calls whose argument is known to be a path, since other calls point to the data.
std::string SystemCall::file() const {
  constexpr std::size_t longest_path = 512;
  const auto path_at = [&](std::uint64_t address) {
    return before(memory_at(address, longest_path), {"\0", 1});
  };
  switch (signature_of(number_).subject) {
    case Subject::first_path: return path_at(arguments_[0]);
    case Subject::second_path: return path_at(arguments_[1]);
    case Subject::descriptor: return target_of_descriptor(process_, std::to_string(descriptor()));
    case Subject::none: break;
  }
  return "";
}

bool SystemCall::has_time_limit() const {
  const Limit limit = signature_of(number_).limit;
  if (limit.argument < 0) return false;
  const std::uint64_t value = arguments_.at(limit.argument);
  return limit.is_pointer ? value != 0 : static_cast<int>(value) >= 0;
}

bool SystemCall::is_futex_shared() const {
  return any_in(mappings_of(process_), [&](const Mapping& mapping) {
    return mapping.is_shared && mapping.start <= arguments_[0] && arguments_[0] < mapping.end;
  });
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
