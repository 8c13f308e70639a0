// The first net: an allow-list of system calls. Whatever it does not name fails with ENOSYS, as does a call
// for the supervisor once that is gone. A call of another architecture kills the process.
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstring>

#include "rehearsal/nets.hpp"

namespace cc::rehearsal {
namespace {

// These act only on the process itself, on its children, or through descriptors that the supervisor has
// opened.
constexpr const char* harmless_calls =
    "read readv pread64 preadv preadv2 pwrite64 pwritev sendfile splice tee copy_file_range ftruncate "
    "close close_range dup dup2 dup3 pipe pipe2 fstat fstatfs fchdir fadvise64 umask "
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 "
    "signalfd4 "
    "recvfrom recvmsg shutdown getsockname getpeername getsockopt "
    "brk mmap munmap mremap mprotect mincore msync membarrier get_mempolicy "
    "fork vfork wait4 waitid exit exit_group setsid setpgid arch_prctl set_tid_address set_robust_list rseq "
    "futex "
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending rt_sigtimedwait sigaltstack pause "
    "restart_syscall alarm getitimer setitimer timer_create timer_settime timer_gettime timer_delete "
    "timerfd_create timerfd_settime time gettimeofday clock_gettime clock_getres times getrusage "
    "getpid getppid gettid getpgid getpgrp getsid getuid geteuid getgid getegid getresuid getresgid "
    "getgroups "
    "capget getpriority getrlimit getcpu getrandom uname sysinfo sched_yield  "
    "sched_getparam "
    "sched_getscheduler sched_get_priority_min sched_get_priority_max";
// These seem to succeed. Some would act on real files through a descriptor for reading, or on other
// processes.
constexpr const char* pretended_calls =
    "flock fchown fsync fdatasync sync syncfs utime utimes setrlimit setpriority ioprio_set "
    "sched_setaffinity "
    "sched_setscheduler set_mempolicy mbind setuid setgid setreuid setregid setresuid setresgid setsockopt";
// These fail as on a file system that lacks them, which programs take in silence.
constexpr const char* unsupported_calls =
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr removexattr "
    "lremovexattr fremovexattr fallocate";

constexpr std::uint32_t allow = SCMP_ACT_ALLOW, pretend = SCMP_ACT_ERRNO(0), ask = SCMP_ACT_TRACE(0);
constexpr Word of_int = 0xffffffff,
               clone_file = 0x40049409;  // FICLONE, whose header clashes with the C library's

scmp_arg_cmp is(unsigned argument, Word value, Word mask = of_int) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  ~Filter() { seccomp_release(context_); }

  void add(std::uint32_t action, const char* name, const std::vector<scmp_arg_cmp>& conditions = {}) {
    const int number = static_cast<int>(number_of_call(name));
    if (number >= 0)
      require(seccomp_rule_add_array(context_, action, number, conditions.size(), conditions.data()));
  }
  void add_each(std::uint32_t action, const char* names) {
    for (const auto& name : split(names)) add(action, name.c_str());
  }
  void add_for(std::uint32_t action, const char* name, unsigned argument,
               std::initializer_list<Word> values) {
    for (const Word value : values) add(action, name, {is(argument, value)});
  }
  void load() {
    require(seccomp_attr_set(context_, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    require(seccomp_load(context_));
  }

 private:
  static void require(int result) {
    if (result < 0) throw Error("seccomp filters are not available here ({})", std::strerror(-result));
  }

  scmp_filter_ctx context_ = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
};

void add_calls_on_descriptors(Filter& filter) {
  for (const char* name : {"write", "writev"}) {
    for (int stream = 0; stream <= error_streams.back(); ++stream)
      filter.add(has(error_streams, stream) ? ask : allow, name,
                 {{0, SCMP_CMP_EQ, static_cast<Word>(stream), 0}});
    filter.add(allow, name, {{0, SCMP_CMP_GT, error_streams.back(), 0}});
  }
  // Only going back to the start concerns a folder's listing.
  filter.add(allow, "lseek", {{1, SCMP_CMP_NE, 0, 0}});
  filter.add_for(allow, "lseek", 2, {SEEK_CUR, SEEK_END, SEEK_DATA, SEEK_HOLE});
  filter.add(ask, "lseek", {{1, SCMP_CMP_EQ, 0, 0}, is(2, SEEK_SET)});
  for (const auto& [name, flags] : {std::pair{"newfstatat", 3}, {"statx", 2}}) {
    filter.add(allow, name, {is(flags, AT_EMPTY_PATH, AT_EMPTY_PATH)});
    filter.add(ask, name, {is(flags, 0, AT_EMPTY_PATH)});
  }
  filter.add_for(allow, "fcntl", 1,
                 {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_GETLK, F_GETPIPE_SZ});
  filter.add(allow, "fcntl", {is(1, F_SETFL), is(2, 0, O_ASYNC)});
  filter.add_for(pretend, "fcntl", 1, {F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW});
  filter.add_for(allow, "ioctl", 1, {FIOCLEX, FIONCLEX, FIONBIO, FIONREAD});
  constexpr Word get_terminal_2 = 0x802c542a;  // TCGETS2
  filter.add_for(SCMP_ACT_ERRNO(ENOTTY), "ioctl", 1, {TCGETS, get_terminal_2, TIOCGWINSZ, TIOCGPGRP});
  filter.add_for(ask, "ioctl", 1, {clone_file});
}

void add_calls_on_processes(Filter& filter) {
  constexpr Word ordinary = CSIGNAL | CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_VFORK |
                            CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                            CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | CLONE_DETACHED;
  filter.add(allow, "clone", {is(0, 0, of_int & ~ordinary)});
  filter.add(allow, "prlimit64", {{2, SCMP_CMP_EQ, 0, 0}});
  filter.add(pretend, "prlimit64", {{2, SCMP_CMP_NE, 0, 0}});
  filter.add_for(allow, "prctl", 0, {PR_SET_NAME, PR_GET_NAME, PR_SET_PDEATHSIG, PR_CAPBSET_READ});
  filter.add_for(allow, "madvise", 2,
                 {MADV_NORMAL, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED, MADV_FREE});
}

// A socket can be made, so that it is known what the script would connect to. It can never get an address or
// a peer, except as one of a pair, and no call that sends to an address is allowed.
void add_calls_on_sockets(Filter& filter) {
  constexpr Word of_type = 0xf;
  for (const Word family : {AF_UNIX, AF_INET, AF_INET6})
    for (const Word type : {SOCK_STREAM, SOCK_DGRAM})
      filter.add(allow, "socket", {is(0, family), is(1, type, of_type)});
  filter.add(allow, "socketpair", {is(0, AF_UNIX), is(1, SOCK_STREAM, of_type)});
  filter.add(allow, "sendto", {{4, SCMP_CMP_EQ, 0, 0}});
}

}  // namespace

long number_of_call(const char* name) { return seccomp_syscall_resolve_name(name); }

void enter_seccomp(const std::vector<HandledCall>& handled) {
  Filter filter;
  filter.add_each(allow, harmless_calls);
  filter.add_each(pretend, pretended_calls);
  filter.add_each(SCMP_ACT_ERRNO(EOPNOTSUPP), unsupported_calls);
  add_calls_on_descriptors(filter);
  add_calls_on_processes(filter);
  add_calls_on_sockets(filter);
  for (const HandledCall& call : handled)
    if (!one_of(call.name, {"write", "writev", "lseek", "newfstatat", "statx", "ioctl"}))
      filter.add(ask, call.name);
  filter.load();
}

}  // namespace cc::rehearsal
