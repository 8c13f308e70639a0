// What one thread sleeps on at this moment. It goes by the thread's state, its system call and the call's
// descriptor. The name of the kernel's function only fills in where ptrace is restricted, and tells a pipe
// from a file, which a look at the file itself could hang on.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/process/process_table.hpp"

namespace cc {

struct Sleep {
  enum class On {
    nothing,  // it runs
    timer,    // any wait that ends by itself
    stop,
    reading,  // from a pipe, a FIFO or a terminal, as is `writing`
    writing,
    fifo,  // to be opened at its other end
    lock,
    file_system,
    child,
    futex,  // which only the process's own threads can reach
    signal,
    socket,
    events,
    other
  };
  On on = On::nothing;
  FilePath path = {};  // as in /scratch/out or pipe:[812]; empty where the kernel does not show it
  bool is_standard_stream = false;
  std::int64_t seconds = 0;  // of a timer, where that is known
  CC_FIELDS(on, path, is_standard_stream, seconds)
  bool operator==(const Sleep&) const = default;

  bool is_long() const { return on == On::timer && seconds >= 3600; }
  bool is_on_terminal() const { return starts_with_any(path, {"/dev/pts/", "/dev/tty"}); }
};
constexpr const char* value_names(Sleep::On /*on*/) {
  return "nothing, timer, stop, reading, writing, fifo, lock, file_system, child, futex, signal, socket, "
         "events, other";
}

Sleep sleep_of(const ProcessEntry& thread);

// The kernel's function in which the thread sleeps. "" if none is shown.
std::string kernel_function_of(const ProcessEntry& thread);

// It grows whenever the thread is woken and sleeps again.
std::int64_t times_asleep(const ProcessEntry& thread);

// Completes "The process ...", as in "waits for data from standard input".
std::string describe_sleep(const Sleep& sleep);

}  // namespace cc
