#include "rehearsal/answers.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include "rehearsal/nets.hpp"

namespace cc::rehearsal {
namespace {

const HandledCall* handler_of(long number) {
  static const auto by_number = [] {
    std::map<long, const HandledCall*> handlers;
    for (const HandledCall& call : handled_calls()) handlers[number_of_call(call.name)] = &call;
    return handlers;
  }();
  return by_number.contains(number) ? by_number.at(number) : nullptr;
}

std::array<Word, 6> arguments_for(const HandledCall& handled, const SystemCall& call) {
  static const std::map<char, Word> constants{{'.', AT_FDCWD},
                                              {'n', AT_SYMLINK_NOFOLLOW},
                                              {'r', AT_REMOVEDIR},
                                              {'w', O_WRONLY | O_CREAT | O_TRUNC},
                                              {'-', 0}};
  std::array<Word, 6> arguments{};
  std::ranges::transform(handled.arguments, arguments.begin(), [&](char sign) {
    return is_digit(sign) ? call.arguments[sign - '0'] : constants.at(sign);
  });
  return arguments;
}

// The last look at what reaches the kernel. It trusts no handler: it builds each call anew, from a path that
// the script has not chosen and from flags that can make or empty no file. With -1 as its number, the call is
// skipped, and the first argument is the result.
class LastLook {
 public:
  LastLook(const Call& call, const SystemCall& asked) : call_(call), asked_(asked) {}

  SystemCall operator()(const answer::Result& result) const {
    return {-1, {static_cast<Word>(result.value)}};
  }

  SystemCall operator()(const answer::AsItIs& /*answer*/) const {
    const std::array<long, 6> harmless{SYS_sched_getaffinity, SYS_write,          SYS_writev, SYS_lseek,
                                       SYS_nanosleep,         SYS_clock_nanosleep};
    return has(harmless, asked_.number) ? asked_ : (*this)(failure(EPERM));
  }

  SystemCall operator()(const answer::Open& open) const {
    const File& file = *open.file;
    const bool is_ours = file.number != 0 && file.is_made();
    const bool may_write = is_ours || file.is_pipe_of_jail || is_harmless_device(file);
    const bool may_read = may_write || (!file.is_made() && (S_ISREG(file.mode) || S_ISDIR(file.mode)));
    if (!((open.flags & O_ACCMODE) == O_RDONLY ? may_read : may_write)) return (*this)(failure(EACCES));
    const int flags = (open.flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_DIRECTORY | O_PATH)) |
                      O_NOCTTY | (file.is_pipe_of_jail ? 0 : O_NOFOLLOW);
    return {SYS_openat, {static_cast<Word>(AT_FDCWD), path_of(file), static_cast<Word>(flags)}};
  }

  SystemCall operator()(const answer::Enter& enter) const { return {SYS_chdir, {path_of(*enter.folder)}}; }

  SystemCall operator()(const answer::Execute& execute) const {
    Word words = asked_.arguments[1];
    if (!execute.first_words.empty()) {
      std::string list;
      for (const auto& word : execute.first_words) list += bytes_of(call_.tracee.push(word));
      const std::vector<Word> given = call_.tracee.read_pointers(words);
      for (std::size_t index = execute.replaced; index < given.size(); ++index)
        list += bytes_of(given[index]);
      words = call_.tracee.push(list);
    }
    return {SYS_execve, {path_of(*execute.program), words, asked_.arguments[2]}};
  }

  SystemCall operator()(const answer::Exit& /*answer*/) const { return {SYS_exit_group, {0}}; }

 private:
  Word path_of(const File& file) const { return call_.tracee.push(call_.tree.backing(file)); }

  const Call& call_;
  const SystemCall& asked_;
};

}  // namespace

const std::vector<HandledCall>& handled_calls() {
  static const auto all = [] {
    std::vector<HandledCall> calls = file_calls();
    append(calls, process_calls());
    return calls;
  }();
  return all;
}

std::optional<Replaced> answer_call(Jail& jail, Actor& actor, pid_t thread) {
  Tracee tracee(thread);
  const SystemCall asked = tracee.pending_call();
  SystemCall instead{-1, {static_cast<Word>(-EFAULT)}};
  bool opens_pipe = false;
  try {
    if (const HandledCall* handled = handler_of(asked.number)) {
      Call call{jail, actor, tracee, thread, arguments_for(*handled, asked)};
      if (asked.number != SYS_write && asked.number != SYS_lseek) actor.has_just_missed = false;
      const Answer answer = handled->handler(call);
      instead = std::visit(LastLook(call, asked), answer);
      opens_pipe = std::holds_alternative<answer::Open>(answer) &&
                   std::get<answer::Open>(answer).file->is_pipe_of_jail;
    }
  } catch (const BadAddress&) {  // NOLINT(bugprone-empty-catch): the call fails, as it would in the kernel
  }
  if (instead.number == -1) {
    tracee.skip_call(static_cast<long>(instead.arguments[0]));
    return std::nullopt;
  }
  if (instead.number == asked.number && instead.arguments == asked.arguments) return std::nullopt;
  tracee.replace_call(instead);
  return Replaced{asked, opens_pipe};
}

// A pipe is opened by its descriptor's name in /proc, where another process may just have put a real file.
void finish_call(const Replaced& replaced, pid_t thread) {
  const long result = Tracee(thread).restore_arguments(replaced.asked);
  if (replaced.opens_pipe && result >= 0 &&
      !Root().link_target(text("/proc/{}/fd/{}", thread, result)).value_or("").starts_with("pipe:"))
    throw BadAddress{};
}

}  // namespace cc::rehearsal
