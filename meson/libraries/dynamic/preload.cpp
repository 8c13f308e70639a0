// A static program ignores LD_PRELOAD. This makes a dynamic one do the same, since that library is the user's
// code: a profiler that a wrapper preloads would overwrite its output. Before any library's constructor, the
// program starts anew with the variable under another name, and then takes the name back.
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

// A preloaded library may replace strncmp, execve and the like, so none of those is called.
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

// The kernel would call the process "exe".
void name_process_after(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path)
    if (*path == '/') name = path + 1;
  syscall(SYS_prctl, PR_SET_NAME, name);
}

void shed_preloaded_libraries(int /*count*/, char** words, char** variables) {
  constexpr const char *usual = "LD_PRELOAD=", *hidden = "cc:PRELOAD=";
  // Under "ld.so PROGRAM", the executable is the loader.
  if (getauxval(AT_BASE) == 0) return;
  if (rename_variable(variables, usual, hidden)) {
    syscall(SYS_execve, "/proc/self/exe", words, variables);
    constexpr char complaint[] = "clustercheck: cannot execute /proc/self/exe to leave LD_PRELOAD out\n";
    syscall(SYS_write, STDERR_FILENO, complaint, sizeof complaint - 1);
    syscall(SYS_exit_group, 2);
  }
  if (rename_variable(variables, hidden, usual)) name_process_after(words[0]);
}

[[gnu::used, gnu::section(".preinit_array")]] const auto before_constructors = shed_preloaded_libraries;

}  // namespace
