// The system calls that the supervisor answers. A handler changes only the Tree, and returns an Answer.
#pragma once

#include <fcntl.h>
#include <sched.h>

#include <variant>

#include "rehearsal/tracee.hpp"
#include "rehearsal/witness.hpp"

namespace cc::rehearsal {

// These are all that the kernel is ever left to do. None can make, remove or rename a file, and only a
// scratch file, a pipe of the jail or a device such as /dev/null is opened for writing. answers.cpp sees to
// that.
namespace answer {
struct Result {
  long value = 0;  // or minus an errno
};
struct AsItIs {};  // for a call that changes nothing whatever its arguments
struct Open {
  const File* file;
  int flags;
};
struct Enter {
  const File* folder;
};
struct Execute {
  const File* program;
  Strings first_words;  // if there are any, they replace this many of the script's
  std::size_t replaced = 1;
};
struct Exit {};  // the process ends with status 0
}  // namespace answer
using Answer =
    std::variant<answer::Result, answer::AsItIs, answer::Open, answer::Enter, answer::Execute, answer::Exit>;

inline answer::Result failure(int error) { return {-error}; }

// What all processes of the jail share.
struct Jail {
  Scratch scratch;
  Tree tree{scratch};
  Witness witness{tree};
  std::map<pid_t, Actor> actors = {};
  cpu_set_t all_cpus = {};  // that clustercheck itself may use
};

struct Call {
  Jail& jail;
  Actor& actor;
  Tracee& tracee;
  pid_t thread;
  std::array<Word, 6> arguments;
  Tree& tree = jail.tree;

  int number_at(std::size_t index) const { return static_cast<int>(arguments[index]); }
  // The file that a descriptor or AT_FDCWD stands for, or null.
  File* file_of(int descriptor) const;
  // The path is the argument at `index`, and the one before it is the folder that the path starts from. An
  // empty path with AT_EMPTY_PATH, or a null one, means that descriptor's own file.
  Found find_at(std::size_t index, int flags, Follow under_nofollow = Follow::not_last) const;
  // The same for a name that is to be made, removed or renamed.
  Found find_name_at(std::size_t index) const {
    return find_at(index, AT_SYMLINK_NOFOLLOW, Follow::never_last);
  }
  // Notes a miss, if there is an error.
  answer::Result outcome(int error, Use use, std::size_t index, const Found& found) const;
};

using Handler = Answer (*)(Call&);
struct HandledCall {
  const char* name;
  Handler handler;
  // For an older form of the handler's call: the handler's arguments, as digits for this call's own, "-" for
  // 0, "." for AT_FDCWD, and "n", "r" and "w" for AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR and the flags of creat.
  // The rest are 0.
  std::string_view arguments = "012345";
};

std::vector<HandledCall> file_calls();
std::vector<HandledCall> process_calls();
Answer execute_program(Call& call);

bool is_harmless_device(const File& file);
// The descriptors to which shells write their complaints; the second is tcsh's.
constexpr std::array error_streams{2, 18};

}  // namespace cc::rehearsal
