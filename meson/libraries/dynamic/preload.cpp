// A static program ignores LD_PRELOAD. This makes a dynamic one do the same, since that library is the user's
// code: a profiler that a wrapper preloads would overwrite its output. Before any library's constructor, the
// program starts anew with the variable under another name, and then undoes all traces of that.
//
// A preloaded library may replace strncmp, execve and the like, so only the bare syscall() is called.
#include <alloca.h>
#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace {

bool has_prefix(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix)
    if (*text != *prefix) return false;
  return true;
}

// The names have the same length. Returns whether the variable is set.
bool rename_variable(char** variables, const char* from, const char* to) {
  bool is_set = false;
  for (; *variables != nullptr; ++variables) {
    if (!has_prefix(*variables, from)) continue;
    for (int index = 0; to[index] != '\0'; ++index) (*variables)[index] = to[index];
    is_set = true;
  }
  return is_set;
}

std::size_t count_of(char** variables) {
  std::size_t count = 0;
  while (variables[count] != nullptr) ++count;
  return count;
}

// What getauxval() reads. The kernel puts it behind the variables.
auto& auxiliary_value(char** variables, std::uint64_t type) {
  auto* entry = reinterpret_cast<ElfW(auxv_t)*>(variables + count_of(variables) + 1);
  while (entry->a_type != type && entry->a_type != AT_NULL) ++entry;
  return entry->a_un.a_val;
}

// The stand-in goes by the path that was executed, so that travels behind the last variable.
void start_anew(char** words, char** variables) {
  const std::size_t count = count_of(variables);
  auto** passed = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
  for (std::size_t index = 0; index < count; ++index) passed[index] = variables[index];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  passed[count] = reinterpret_cast<char*>(auxiliary_value(variables, AT_EXECFN));
  passed[count + 1] = nullptr;
  // Under valgrind, only opening this path leads to the program.
  const long program = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_PATH | O_CLOEXEC);
  syscall(SYS_execveat, program, "", words, passed, AT_EMPTY_PATH);
  constexpr char complaint[] = "clustercheck: cannot execute /proc/self/exe to leave LD_PRELOAD out\n";
  syscall(SYS_write, STDERR_FILENO, complaint, sizeof complaint - 1);
  syscall(SYS_exit_group, 2);
}

void take_back_executed_path(char** variables) {
  char*& last = variables[count_of(variables) - 1];
  auxiliary_value(variables, AT_EXECFN) = reinterpret_cast<std::uintptr_t>(last);
  const char* name = last;
  for (const char* letter = last; *letter != '\0'; ++letter)
    if (*letter == '/') name = letter + 1;
  syscall(SYS_prctl, PR_SET_NAME, name);
  last = nullptr;
}

void shed_preloaded_libraries(int /*count*/, char** words, char** variables) {
  constexpr const char *usual = "LD_PRELOAD=", *hidden = "cc:PRELOAD=";
  // Under "ld.so PROGRAM", the executable is the loader.
  if (auxiliary_value(variables, AT_BASE) == 0) return;
  if (rename_variable(variables, hidden, usual))
    take_back_executed_path(variables);
  else if (rename_variable(variables, usual, hidden))
    start_anew(words, variables);
}

[[gnu::used, gnu::section(".preinit_array")]] const auto before_constructors = shed_preloaded_libraries;

}  // namespace
