#include <fcntl.h>
#include <unistd.h>

#include "clustercheck/invocation.hpp"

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

// The changes go to a copy, so that the original comes back in its own order.
ChangedEnvironment::ChangedEnvironment(const EnvironmentChange& change) : original_(environ) {
  if (!change.directory.empty()) {
    directory_ = Fd(open(".", O_PATH | O_CLOEXEC));
    if (chdir(change.directory.c_str()) != 0)
      throw Error("cannot enter {}: {}", change.directory, errno_text());
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) copy_.push_back(*entry);
  copy_.push_back(nullptr);
  environ = copy_.data();
  apply({change.cleared, change.unset, change.set, ""});
}

ChangedEnvironment::~ChangedEnvironment() {
  environ = original_;
  if (directory_) std::ignore = fchdir(directory_.get());
}

}  // namespace cc
