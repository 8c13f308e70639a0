// One look at one of the job's paths.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "paths/host.hpp"

namespace cc::checks::paths {
namespace {

// Shows a used-up quota that the kernel does not tell of.
void try_nameless_file(const std::string& path, Directory& folder) {
  if (write_nameless_file(path, /*may_borrow_name=*/false)) return;
  const Quota& quota = folder.details->quota;
  if (errno == EDQUOT && !quota.out_of_files) folder.details->quota.bytes_left = 0;
  if (errno == ENOSPC && !folder.out_of_inodes) folder.free_bytes = 0;
  if (errno == EROFS) folder.writable = false;
}

Directory describe_written_folder(const std::string& path, std::int64_t wanted) {
  const std::int64_t plenty = std::max(wanted, least_room);
  Directory folder = describe_directory(path, plenty);
  folder.details = details_of(path, folder, plenty);
  if (folder.enterable && folder.writable) try_nameless_file(path, folder);
  return folder;
}

// Only a regular file is opened: opening a pipe or a device may disturb whoever else uses it.
bool is_readable(const std::string& path, Sight kind, Use use) {
  if (kind == Sight::file && use == Use::read)
    return static_cast<bool>(Fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  return access(path.c_str(), kind == Sight::folder ? R_OK | X_OK : R_OK) == 0;
}

}  // namespace

std::string path_for_rank(const Question& question) {
  if (!question.falls_back_to_home || access(question.directory.c_str(), X_OK) == 0) return question.path();
  return Question{.directory = environment("HOME"), .name = question.name}.path();
}

Sighting look_at(const std::string& path, const Question& question) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) return {Sight::unreadable, errno_text()};
    Sighting missing{Sight::missing};
    if (question.may_be_slip) look_for_slip(question, missing);
    return missing;
  }
  Sighting sighting{S_ISREG(status.st_mode)   ? Sight::file
                    : S_ISDIR(status.st_mode) ? Sight::folder
                                              : Sight::special};
  if (question.use == Use::write) {
    if (sighting.sight == Sight::folder) sighting.folder = describe_written_folder(path, question.bytes);
    return sighting;
  }
  if (!is_readable(path, sighting.sight, question.use)) return {Sight::unreadable, errno_text()};
  if (question.use == Use::read && sighting.sight == Sight::file) sighting.size = status.st_size;
  return sighting;
}

}  // namespace cc::checks::paths
