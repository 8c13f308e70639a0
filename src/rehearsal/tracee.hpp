// The memory and registers of a thread that is stopped at a system call.
#pragma once

#include <sys/types.h>

#include <array>

#include "lib/base/text.hpp"

namespace cc::rehearsal {

using Word = std::uint64_t;

struct SystemCall {
  long number = -1;  // with -1, the kernel does nothing
  std::array<Word, 6> arguments = {};
};

// The script has passed a bad address, or has been killed meanwhile.
struct BadAddress {};

// The members throw BadAddress.
class Tracee {
 public:
  explicit Tracee(pid_t thread) : thread_(thread) {}

  SystemCall pending_call();
  void replace_call(const SystemCall& call) const;
  void skip_call(long result) const;
  // When a replaced call has ended. Compiled code counts on the kernel to leave these registers alone.
  // Returns its result.
  long restore_arguments(const SystemCall& call) const;

  std::string read(Word address, std::size_t size) const;
  std::string read_text(Word address) const;
  // A list that ends with null, as argv does.
  std::vector<Word> read_pointers(Word address) const;
  Strings read_texts(Word address) const;
  void write(Word address, std::string_view bytes) const;
  // Puts the bytes below the stack, with a zero after them, and returns their address. After pending_call.
  Word push(std::string_view bytes);

 private:
  std::string read_to_end_of_page(Word address) const;

  pid_t thread_;
  Word free_stack_ = 0;
};

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace cc::rehearsal
