#include "cli/accept.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "checks/registry.hpp"
#include "compare/accept.hpp"
#include "redact/hiding.hpp"

namespace cc {
namespace {

// The run before may have replaced the file while this one waited, and the lock is then on the old file.
Fd lock_current_file(const std::string& path) {
  for (;;) {
    Fd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file || flock(file.get(), LOCK_EX) != 0) throw Error("it cannot be locked: {}", errno_text());
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) throw Error("it is not a regular file");
    struct stat current {};
    if (stat(path.c_str(), &current) == 0 && current.st_ino == status.st_ino) return file;
  }
}

Strings checks_of_own_facts() {
  Strings names;
  for (const auto& [name, check] : all_checks())
    if (!check.info().relates_hosts) names.push_back(name);
  return names;
}

}  // namespace

Accepted accept_into_file(const std::string& path, const Snapshot& run) {
  try {
    const Fd lock = lock_current_file(path);
    Snapshot baseline = read_snapshot(read_input(path, 1U << 30U), path);
    Strings account = accept_run(run, checks_of_own_facts(), baseline);
    const std::string content = write_without_secrets(baseline);
    Accepted accepted{read_snapshot(content, path), {text("Accepted into {}.", path)}};
    append(accepted.account, account);
    replace_file(path, content);
    return accepted;
  } catch (const Error& error) {
    throw Error("{} was left as it is: {}", path, error.what());
  }
}

}  // namespace cc
