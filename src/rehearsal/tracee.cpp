#include "rehearsal/tracee.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cstring>

namespace cc::rehearsal {
namespace {

constexpr Word page = 4096, red_zone = 128, longest_list = 8U << 20U;

template <class Set>
void transfer(__ptrace_request request, pid_t thread, int kind, Set& set) {
  iovec place{&set, sizeof set};
  if (ptrace(request, thread, kind, &place) != 0) throw BadAddress{};
}

struct Registers {
  explicit Registers(pid_t of) : thread(of) { transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, all); }
  void store() { transfer(PTRACE_SETREGSET, thread, NT_PRSTATUS, all); }

#if defined(__x86_64__)
  auto& argument(std::size_t index) {
    return *std::array{&all.rdi, &all.rsi, &all.rdx, &all.r10, &all.r8, &all.r9}[index];
  }
  auto& result() { return all.rax; }
  Word stack() const { return all.rsp; }
  long number() const { return static_cast<long>(all.orig_rax); }
  void set_number(long number) { all.orig_rax = number; }
#elif defined(__aarch64__)
  auto& argument(std::size_t index) { return all.regs[index]; }
  auto& result() { return all.regs[0]; }
  Word stack() const { return all.sp; }
  long number() const { return static_cast<int>(all.regs[8]); }
  void set_number(int number) { transfer(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, number); }
#else
#error "The jail knows x86-64 and 64-bit Arm. Set up the build with -Drehearsal=disabled."
#endif

  pid_t thread;
  user_regs_struct all{};
};

iovec remote(Word address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

SystemCall Tracee::pending_call() {
  Registers registers(thread_);
  SystemCall call{registers.number()};
  for (std::size_t index = 0; index < call.arguments.size(); ++index)
    call.arguments[index] = registers.argument(index);
  free_stack_ = (registers.stack() - red_zone) / sizeof(Word) * sizeof(Word);
  return call;
}

void Tracee::replace_call(const SystemCall& call) const {
  Registers registers(thread_);
  registers.set_number(call.number);
  for (std::size_t index = 0; index < call.arguments.size(); ++index)
    registers.argument(index) = call.arguments[index];
  registers.store();
}

void Tracee::skip_call(long result) const {
  Registers registers(thread_);
  registers.set_number(SystemCall().number);
  registers.result() = result;
  registers.store();
}

// On Arm the result takes the first argument's place.
long Tracee::restore_arguments(const SystemCall& call) const {
  Registers registers(thread_);
  const Word result = registers.result();
  for (std::size_t index = 0; index < call.arguments.size(); ++index)
    registers.argument(index) = call.arguments[index];
  registers.result() = result;
#if defined(__x86_64__)
  registers.set_number(call.number);  // a signal may have the call made again
#endif
  registers.store();
  return static_cast<long>(result);
}

std::string Tracee::read(Word address, std::size_t size) const {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size}, there = remote(address, size);
  if (process_vm_readv(thread_, &here, 1, &there, 1, 0) != std::ssize(bytes)) throw BadAddress{};
  return bytes;
}

std::string Tracee::read_to_end_of_page(Word address) const { return read(address, page - address % page); }

std::string Tracee::read_text(Word address) const {
  for (std::string bytes; bytes.size() < longest_list;) {
    bytes += read_to_end_of_page(address + bytes.size());
    if (const auto end = bytes.find('\0'); end != bytes.npos) return bytes.substr(0, end);
  }
  throw BadAddress{};
}

std::vector<Word> Tracee::read_pointers(Word address) const {
  std::vector<Word> pointers;
  std::string bytes;
  for (std::size_t at = 0; address != 0; at += sizeof(Word)) {
    if (at > longest_list) throw BadAddress{};
    while (bytes.size() < at + sizeof(Word)) bytes += read_to_end_of_page(address + bytes.size());
    Word pointer = 0;
    std::memcpy(&pointer, &bytes[at], sizeof pointer);
    if (pointer == 0) break;
    pointers.push_back(pointer);
  }
  return pointers;
}

Strings Tracee::read_texts(Word address) const {
  Strings texts;
  std::size_t size = 0;
  for (const Word pointer : read_pointers(address)) {
    size += texts.emplace_back(read_text(pointer)).size();
    if (size > longest_list) throw BadAddress{};
  }
  return texts;
}

void Tracee::write(Word address, std::string_view bytes) const {
  const iovec here{const_cast<char*>(bytes.data()), bytes.size()}, there = remote(address, bytes.size());
  if (process_vm_writev(thread_, &here, 1, &there, 1, 0) != std::ssize(bytes)) throw BadAddress{};
}

Word Tracee::push(std::string_view bytes) {
  std::string padded(bytes);
  padded.resize((bytes.size() / sizeof(Word) + 1) * sizeof(Word));
  free_stack_ -= padded.size();
  // Only ptrace's own write makes the stack grow.
  if (ptrace(PTRACE_POKEDATA, thread_, free_stack_, nullptr) != 0) throw BadAddress{};
  write(free_stack_, padded);
  return free_stack_;
}

}  // namespace cc::rehearsal
