#include <fcntl.h>
#include <unistd.h>

#include "lib/process/invocation.hpp"

namespace cc {

bool apply(const EnvironmentChange& change) {
  if (change.cleared)
    for (const auto& [name, value] : whole_environment()) unsetenv(name.c_str());
  for (const auto& name : change.unset) unsetenv(name.c_str());
  for (const auto& [name, value] : change.set) setenv(name.c_str(), value.c_str(), 1);
  return change.directory.empty() || chdir(change.directory.c_str()) == 0;
}

Variables whole_environment() {
  Variables variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    variables.emplace(before(*entry, "="), after(*entry, "="));
  return variables;
}

// Saves each entry, to restore them in order. Saving `environ` itself would not do: setenv may free it.
ChangedEnvironment::ChangedEnvironment(const EnvironmentChange& change) {
  if (!change.directory.empty()) {
    directory_ = Fd(open(".", O_PATH | O_CLOEXEC));
    if (chdir(change.directory.c_str()) != 0)
      throw Error("cannot enter {}: {}", change.directory, errno_text());
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) original_.push_back(*entry);
  apply({change.cleared, change.unset, change.set, ""});
}

ChangedEnvironment::~ChangedEnvironment() {
  clearenv();
  for (char* entry : original_) putenv(entry);
  if (directory_) std::ignore = fchdir(directory_.get());
}

}  // namespace cc
