#include "lib/base/access.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace cc {
namespace {

// Not the system's groups, the owner's private group, or the one that has taken root's place in an image that
// was unpacked without root.
bool has_group_of_users(const struct stat& file, const Root& root) {
  constexpr gid_t users = 100, first_ordinary = 1000, nogroup = 65534;
  const auto system = root.status(root.exists("/etc") ? "/etc" : "/");
  const gid_t roots_group = system ? system->st_gid : 0;
  if (file.st_gid == roots_group || file.st_gid == file.st_uid || file.st_gid == nogroup) return false;
  return file.st_gid == users || file.st_gid >= first_ordinary;
}

}  // namespace

std::string Denial::repair() const {
  const char* letters = (lacking & W_OK) != 0 ? "rw" : (lacking & X_OK) != 0 ? "rx" : "r";
  return text("chmod a+{} {}", letters, shell_quote(path));
}

OrdinaryUser::OrdinaryUser(Root root, bool has_own_rights)
    : root_(std::move(root)), has_own_rights_(has_own_rights) {}

std::optional<Denial> OrdinaryUser::denial_at(const std::string& resolved, Right right) const {
  const std::string outer = root_.outside(resolved);
  struct stat status {};
  if (stat(outer.c_str(), &status) != 0) return std::nullopt;
  const int wanted = static_cast<int>(right);
  const int mode = static_cast<int>(status.st_mode & ALLPERMS);
  if ((mode & wanted) == wanted || (has_own_rights_ && access(outer.c_str(), wanted) == 0))
    return std::nullopt;
  const bool has_acl = getxattr(outer.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  const bool group_may = (mode >> 3 & wanted) == wanted;
  return Denial{resolved, mode, wanted & ~mode, group_may && (has_acl || has_group_of_users(status, root_))};
}

std::optional<Denial> OrdinaryUser::denial(const std::string& path, Right right) {
  std::optional<Denial> found;
  // What keeps everybody out counts before what admits a group.
  const auto note = [&](const std::optional<Denial>& next) {
    if (next && (!found || (found->admits_a_group && !next->admits_a_group))) found = next;
  };
  const auto resolved = root_.resolve(path, [&](const std::string& folder) {
    const auto [entry, is_new] = folders_.try_emplace(folder);
    if (is_new) entry->second = denial_at(folder, Right::run);
    note(entry->second);
  });
  if (resolved) note(denial_at(*resolved, right));
  return found;
}

std::optional<Denial> OrdinaryUser::denial_to_start(const std::string& path) {
  return denial(path, root_.read(path, 2) == "#!" ? Right::read_and_run : Right::run);
}

}  // namespace cc
