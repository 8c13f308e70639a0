#include "lib/waiting/sleep.hpp"

#include "lib/waiting/system_call.hpp"

namespace cc {
namespace {

using On = Sleep::On;
using Call = SystemCall::Kind;

// For where the call is not shown.
On by_function(const std::string& function, const ProcessEntry& thread) {
  if (contains_any(function, {"wait_for_partner", "fifo_open"})) return On::fifo;
  if (contains_any(function, {"locks_lock", "flock_lock", "fcntl_setlk", "nfs4_proc_lock", "nfs4_retry_setlk",
                              "nlmclnt"}))
    return On::lock;
  // A FUSE server, such as a container's squashfuse, sleeps here while it has nothing to do.
  if (contains(function, "fuse_dev_")) return On::other;
  if (contains_any(function, {"request_wait_answer", "fuse_", "rpc_wait", "nfs", "ptlrpc", "autofs"}))
    return On::file_system;
  if (thread.is_uninterruptible && contains(function, "_bit")) return On::file_system;
  if (contains_any(function, {"pipe_read", "tty_read"})) return On::reading;
  if (contains(function, "pipe_write")) return On::writing;
  if (contains(function, "nanosleep")) return On::timer;
  return function == "do_wait" ? On::child : On::other;
}

// Older kernels, such as RHEL 8's, do all waiting for pipes and FIFOs in pipe_wait.
On by_file(Call call, const Sleep& sleep, const std::string& function, const ProcessEntry& thread) {
  const bool is_pipe = sleep.path.starts_with("pipe:") || contains(function, "pipe_");
  if (call == Call::open && (is_pipe || by_function(function, thread) == On::fifo)) return On::fifo;
  if (call != Call::open && (is_pipe || sleep.is_on_terminal()))
    return call == Call::write ? On::writing : On::reading;
  if (sleep.path.starts_with("socket:")) return On::socket;
  const bool is_special = starts_with_any(sleep.path, {"/dev/", "/proc/", "/sys/", "anon_inode:"});
  if (is_special) return On::other;
  const bool is_a_file = !sleep.path.empty() && !function.empty();
  return is_a_file || thread.is_uninterruptible ? On::file_system : by_function(function, thread);
}

On by_call(const SystemCall& call, const Sleep& sleep, const ProcessEntry& thread) {
  if (call.has_time_limit()) return On::timer;
  const std::string function = kernel_function_of(thread);
  switch (call.kind()) {
    case Call::open:
    case Call::read:
    case Call::write:
    case Call::other_file: return by_file(call.kind(), sleep, function, thread);
    case Call::none: return thread.is_uninterruptible ? On::file_system : by_function(function, thread);
    case Call::lock: return On::lock;
    case Call::socket: return On::socket;
    case Call::child: return On::child;
    case Call::signal: return On::signal;
    case Call::futex: return call.is_futex_shared() ? On::other : On::futex;
    case Call::events: return On::events;
    case Call::timer: return On::timer;
    case Call::unknown:
    case Call::other: break;
  }
  return by_function(function, thread);
}

std::string stream_of(const Sleep& sleep, const char* standard_name) {
  if (sleep.on == On::reading && sleep.is_on_terminal()) return "the terminal";
  if (sleep.is_standard_stream) return standard_name;
  return sleep.path.starts_with("/") ? sleep.path.plain() : "a pipe";
}

}  // namespace

Sleep sleep_of(const ProcessEntry& thread) {
  if (thread.is_stopped) return {On::stop};
  if (thread.is_runnable) return {};
  const SystemCall call(thread.id);
  Sleep sleep{.path = call.file(),
              .is_standard_stream = call.descriptor() >= 0 && call.descriptor() <= 2,
              .seconds = call.sleep_length().value_or(std::chrono::seconds(0)).count()};
  sleep.on = by_call(call, sleep, thread);
  return sleep;
}

std::string kernel_function_of(const ProcessEntry& thread) {
  const std::string function = Root().line(thread.file("wchan"));
  return function == "0" ? "" : function;
}

std::int64_t times_asleep(const ProcessEntry& thread) {
  // One that is stopped and continued in turns, as by cpulimit, gets CPU time.
  if (thread.is_stopped) return thread.cpu_time;
  return to_integer(thread.field("status", "voluntary_ctxt_switches")).value_or(0);
}

std::string describe_sleep(const Sleep& sleep) {
  const auto path_or = [&](const char* unknown) { return sleep.path.empty() ? unknown : sleep.path.plain(); };
  switch (sleep.on) {
    case On::nothing: return "is running";
    case On::timer: return sleep.is_long() ? "sleeps for an hour or more" : "sleeps";
    case On::stop: return "is stopped by a signal";
    case On::reading: return "waits for data from " + stream_of(sleep, "standard input");
    case On::writing: return "waits for room to write to " + stream_of(sleep, "its output");
    case On::fifo: return text("waits to open {}, whose other end nobody opens", path_or("a FIFO"));
    case On::lock: return "waits for a lock on " + path_or("a file");
    case On::file_system: return "waits for the file system that holds " + path_or("one of its files");
    case On::child: return "waits for a child process";
    case On::futex: return "waits for a lock or a thread of its own";
    case On::signal: return "waits for a signal";
    case On::socket: return "waits on a socket";
    case On::events: return "waits for input";
    case On::other: break;
  }
  return sleep.path.empty() ? "waits in the kernel" : "waits for " + sleep.path;
}

}  // namespace cc
