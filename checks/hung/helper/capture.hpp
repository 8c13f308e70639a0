// Copying a thread's registers and stack without ever stopping it. Any stop, also by ptrace, cuts short a
// write or a receive that is under way, and nothing shows whether a running thread is inside one.
//
// The kernel says where a sleeping thread is. A running thread is sampled by a timer's interrupt, through
// perf_event_open, of which the thread notices nothing.
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace cc::stacks {

// Why no sample can be taken.
struct NoSample {
  std::string words;
};

struct Capture {
  std::uint64_t instruction = 0, stack_start = 0;
  std::map<int, std::uint64_t> registers;  // by DWARF's numbers
  std::string stack;
};

// `sampled_registers` has DWARF's number for each of the kernel's registers, in the kernel's order.
constexpr int not_sampled = -1;
#if defined(__x86_64__)
constexpr int stack_register = 7, instruction_register = 16;
constexpr std::array preserved_registers{3, 6, 12, 13, 14, 15};
constexpr std::array sampled_registers{0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                       -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
#elif defined(__aarch64__)
constexpr int stack_register = 31, instruction_register = 32;
constexpr std::array preserved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
constexpr std::array sampled_registers{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#else
constexpr int stack_register = 0, instruction_register = 0;
constexpr std::array<int, 0> preserved_registers{}, sampled_registers{};
#endif

inline std::string read_proc(pid_t process, const char* part) {
  std::string content(4096, '\0');
  FILE* file = std::fopen(("/proc/" + std::to_string(process) + "/" + part).c_str(), "re");
  content.resize(file == nullptr ? 0 : std::fread(content.data(), 1, content.size(), file));
  if (file != nullptr) std::fclose(file);
  return content;
}

// Stops short where nothing is mapped.
inline std::string read_memory(pid_t process, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  bytes.resize(std::max<ssize_t>(0, process_vm_readv(process, &here, 1, &there, 1, 0)));
  return bytes;
}

// The bytes from the address to the end of its mapping, or 0.
inline std::uint64_t rest_of_mapping(pid_t process, std::uint64_t address) {
  FILE* table = std::fopen(("/proc/" + std::to_string(process) + "/maps").c_str(), "re");
  if (table == nullptr) return 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  while (end <= address && std::fscanf(table, "%" SCNx64 "-%" SCNx64 "%*[^\n]", &start, &end) == 2) continue;
  std::fclose(table);
  return start <= address && address < end ? end - address : 0;
}

// Adds what the capture lacks of the stack. Its outer frames seldom change, so they may be read later.
// A thread's stack may border on a file or on shared memory, and reading those would page them in.
inline void complete_stack(pid_t process, Capture& capture) {
  constexpr std::uint64_t most_bytes = 256 << 10;
  const std::size_t size = std::min(most_bytes, rest_of_mapping(process, capture.stack_start));
  const std::size_t copied = capture.stack.size();
  if (size > copied) capture.stack += read_memory(process, capture.stack_start + copied, size - copied);
}

// Nothing unless the thread sleeps all the while. This lacks most registers, so it may give fewer frames.
inline std::optional<Capture> capture_asleep(pid_t process) {
  const std::string call = read_proc(process, "syscall");
  const auto instruction_at = call.rfind(' ');
  if (instruction_at == std::string::npos) return std::nullopt;
  Capture capture;
  capture.instruction = std::strtoull(call.c_str() + instruction_at, nullptr, 16);
  capture.stack_start = capture.registers[stack_register] =
      std::strtoull(call.c_str() + call.rfind(' ', instruction_at - 1), nullptr, 16);
  complete_stack(process, capture);
  if (capture.stack.empty() || read_proc(process, "syscall") != call) return std::nullopt;
  return capture;
}

// Takes one sample, the next time that the thread runs outside the kernel.
class TimerSample {
 public:
  explicit TimerSample(pid_t process) : process_(process) {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.sample_period = period_ns;
    event.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_stack_user = sampled_bytes;
    for (std::size_t bit = 0; bit < sampled_registers.size(); ++bit)
      if (sampled_registers[bit] != not_sampled) event.sample_regs_user |= std::uint64_t{1} << bit;
    event.disabled = event.exclude_kernel = event.exclude_hv = 1;
    event.wakeup_events = 1;
    event_ = static_cast<int>(syscall(SYS_perf_event_open, &event, process, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (event_ >= 0) ring_ = mmap(nullptr, ring_size_, PROT_READ | PROT_WRITE, MAP_SHARED, event_, 0);
    if (is_allowed()) ioctl(event_, PERF_EVENT_IOC_REFRESH, 1);
  }
  TimerSample(const TimerSample&) = delete;
  TimerSample& operator=(const TimerSample&) = delete;
  ~TimerSample() {
    if (is_allowed()) munmap(ring_, ring_size_);
    if (event_ >= 0) close(event_);
  }

  bool is_allowed() const { return ring_ != MAP_FAILED; }

  std::optional<Capture> await(int milliseconds) const {
    pollfd news{event_, POLLIN, 0};
    poll(&news, 1, milliseconds);
    if (!is_allowed()) return std::nullopt;
    const auto* control = static_cast<const perf_event_mmap_page*>(ring_);
    const std::uint64_t end = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    const char* records = static_cast<const char*>(ring_) + page_size_;
    perf_event_header header{};
    for (std::uint64_t at = 0; at < end; at += header.size) {
      std::memcpy(&header, records + at, sizeof header);
      if (header.type == PERF_RECORD_SAMPLE) return read_sample(records + at + sizeof header);
    }
    return std::nullopt;
  }

 private:
  static constexpr std::uint64_t period_ns = 100'000;
  // A record may have 64 KiB in all.
  static constexpr std::size_t sampled_bytes = 60 << 10, record_bytes = 64 << 10;

  // The record has the kind of registers, the registers, the room for the stack, the stack, and its length.
  Capture read_sample(const char* record) const {
    const auto take = [&] {
      std::uint64_t number = 0;
      std::memcpy(&number, record, sizeof number);
      record += sizeof number;
      return number;
    };
    if (take() != PERF_SAMPLE_REGS_ABI_64) throw NoSample{"it is no 64-bit program"};
    Capture capture;
    for (const int number : sampled_registers)
      if (number != not_sampled) capture.registers[number] = take();
    capture.instruction = capture.registers[instruction_register];
    capture.stack_start = capture.registers[stack_register];
    const std::uint64_t room = take();
    const char* stack = std::exchange(record, record + room);
    if (room > 0) capture.stack.assign(stack, take());
    complete_stack(process_, capture);
    return capture;
  }

  pid_t process_;
  std::size_t page_size_ = sysconf(_SC_PAGESIZE);
  std::size_t ring_size_ = page_size_ + std::max(record_bytes, page_size_);
  int event_ = -1;
  void* ring_ = MAP_FAILED;
};

// Of the process's main thread. Throws NoSample.
inline Capture capture_thread(pid_t process) {
  constexpr int pause_ms = 5, most_pauses = 300, most_pauses_without_timer = 20;
  if (sampled_registers.empty()) throw NoSample{"stacks cannot be read on this architecture"};
  if (auto capture = capture_asleep(process)) return *capture;
  const TimerSample sample(process);
  for (int pauses = 0; pauses < (sample.is_allowed() ? most_pauses : most_pauses_without_timer); ++pauses) {
    if (auto capture = sample.await(pause_ms)) return *capture;
    if (auto capture = capture_asleep(process)) return *capture;
  }
  if (read_proc(process, "status").empty()) throw NoSample{"the rank has ended"};
  const bool may_be_running = read_proc(process, "status").find("State:\tR") != std::string::npos;
  if (!may_be_running && read_proc(process, "syscall").empty()) throw NoSample{"ptrace is refused"};
  throw NoSample{sample.is_allowed() ? "it stays inside a system call, which a stop could cut short"
                                     : "it is running, and perf_event_open is refused"};
}

}  // namespace cc::stacks
