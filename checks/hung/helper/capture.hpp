// Copying a thread's registers and stack. Nothing else happens while the thread is stopped, and above all no
// file is read, so a mount that hangs cannot keep it stopped.
#pragma once

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

namespace cc::stacks {

// Why no sample can be taken. The helper must then end, since only that releases a thread that has not
// stopped.
struct Obstacle {
  std::string words;
};

struct Capture {
  std::uint64_t instruction = 0, stack_start = 0;
  std::map<int, std::uint64_t> registers;  // by DWARF's numbers
  std::string stack;
};

#if defined(__x86_64__)
constexpr int stack_register = 7;
constexpr std::array preserved_registers{3, 6, 12, 13, 14, 15};

inline void take_registers(const user_regs_struct& all, Capture& capture) {
  capture.instruction = all.rip;
  int number = 0;
  for (const std::uint64_t value :
       {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8, all.r9, all.r10,
        all.r11, all.r12, all.r13, all.r14, all.r15, all.rip})
    capture.registers[number++] = value;
}
#elif defined(__aarch64__)
constexpr int stack_register = 31;
constexpr std::array preserved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};

inline void take_registers(const user_regs_struct& all, Capture& capture) {
  capture.instruction = all.pc;
  for (int number = 0; number < stack_register; ++number) capture.registers[number] = all.regs[number];
  capture.registers[stack_register] = all.sp;
}
#else
constexpr int stack_register = 0;
constexpr std::array<int, 0> preserved_registers{};
struct user_regs_struct {};

inline void take_registers(const user_regs_struct& /*all*/, Capture& /*capture*/) {
  throw Obstacle{"stacks cannot be read on this architecture"};
}
#endif

inline std::string read_proc(pid_t process, const char* part) {
  std::string content(4096, '\0');
  FILE* file = std::fopen(("/proc/" + std::to_string(process) + "/" + part).c_str(), "re");
  content.resize(file == nullptr ? 0 : std::fread(content.data(), 1, content.size(), file));
  if (file != nullptr) std::fclose(file);
  return content;
}

// Stops short at the end of a mapping.
inline std::string read_memory(pid_t process, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  bytes.resize(std::max<ssize_t>(0, process_vm_readv(process, &here, 1, &there, 1, 0)));
  return bytes;
}

inline void copy_stack(pid_t process, Capture& capture) {
  // A function that calls no other may keep registers below the stack pointer.
  constexpr std::size_t red_zone = 128, most_bytes = 256 << 10;
  capture.stack_start = capture.registers[stack_register] - red_zone;
  capture.stack = read_memory(process, capture.stack_start, most_bytes);
}

// A stop makes some calls fail, such as epoll_wait, cuts others short, such as a write to a pipe, and is
// passed on to a FUSE server. These calls just go on afterwards.
inline bool survives_a_stop(long call) {
#ifdef SYS_poll
  if (call == SYS_poll || call == SYS_select) return true;
#endif
  constexpr std::array calls{SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_futex,
                             SYS_ppoll,     SYS_pselect6,        SYS_wait4,           SYS_waitid};
  return std::ranges::find(calls, call) != calls.end();
}

// The kernel shows where a sleeping thread is. That lacks the other registers, so it may give fewer frames.
inline Capture capture_asleep(pid_t process, const std::string& call) {
  const auto instruction_at = call.rfind(' ');
  Capture capture;
  capture.instruction = std::strtoull(call.c_str() + instruction_at, nullptr, 16);
  capture.registers[stack_register] =
      std::strtoull(call.c_str() + call.rfind(' ', instruction_at - 1), nullptr, 16);
  copy_stack(process, capture);
  return capture;
}

// Returns the signal that the thread was about to take, if any. With WNOWAIT the kernel remembers that
// signal, and delivers it even if this process is killed.
inline long await_stop(pid_t process) {
  constexpr int pause_us = 200, most_pauses = 5000;
  for (int pauses = 0; pauses < most_pauses; ++pauses, usleep(pause_us)) {
    siginfo_t event{};
    if (waitid(P_PID, process, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) break;
    if (event.si_pid == 0) continue;
    if (event.si_code != CLD_TRAPPED) throw Obstacle{"the rank has ended"};
    return event.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : event.si_status;
  }
  throw Obstacle{"the rank did not stop within a second"};
}

// PTRACE_SEIZE sends no signal, so nothing is left pending however this process ends.
inline Capture capture_stopped(pid_t process) {
  if (ptrace(PTRACE_SEIZE, process, nullptr, nullptr) != 0) {
    if (errno == ESRCH) throw Obstacle{"the rank has ended"};
    const bool is_traced = read_proc(process, "status").find("TracerPid:\t0\n") == std::string::npos;
    throw Obstacle{is_traced ? "a debugger is attached" : "ptrace is refused"};
  }
  ptrace(PTRACE_INTERRUPT, process, nullptr, nullptr);
  const long signal = await_stop(process);
  user_regs_struct registers{};
  iovec target{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, process, NT_PRSTATUS, &target) != 0) throw Obstacle{"ptrace is refused"};
  Capture capture;
  take_registers(registers, capture);
  copy_stack(process, capture);
  ptrace(PTRACE_DETACH, process, nullptr, signal);
  return capture;
}

// Of the process's main thread. Throws Obstacle.
inline Capture capture_thread(pid_t process) {
  const std::string call = read_proc(process, "syscall");
  if (call.empty() && access(("/proc/" + std::to_string(process)).c_str(), F_OK) != 0)
    throw Obstacle{"the rank has ended"};
  if (call.empty()) throw Obstacle{"ptrace is refused"};
  const bool is_stopped = read_proc(process, "status").find("State:\tT") != std::string::npos;
  const bool may_stop =
      call.starts_with("running") || (!is_stopped && survives_a_stop(std::atol(call.c_str())));
  Capture capture = may_stop ? capture_stopped(process) : capture_asleep(process, call);
  if (capture.stack.empty()) throw Obstacle{"ptrace is refused"};
  return capture;
}

}  // namespace cc::stacks
