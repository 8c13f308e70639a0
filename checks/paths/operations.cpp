#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "paths/facts.hpp"

namespace cc::checks::paths {
namespace {

Directory examine(const PathArguments& arguments, OperationContext& /*context*/) {
  constexpr std::uint64_t plenty = 16ULL << 30U;
  std::string path = arguments.path == "~" ? environment("HOME") : arguments.path;
  Directory directory;
  struct stat status {};
  directory.exists = stat(path.c_str(), &status) == 0 ? S_ISDIR(status.st_mode) : errno == EACCES;
  directory.enterable = directory.exists && access(path.c_str(), X_OK) == 0;
  struct statvfs space {};
  while (statvfs(path.c_str(), &space) != 0 && path.size() > 1) path = dir_name(path);
  directory.writable = access(path.c_str(), W_OK | X_OK) == 0;
  directory.out_of_inodes = space.f_files > 0 && space.f_favail == 0;
  // A file system without a size limit reports no blocks at all.
  directory.free_bytes = static_cast<std::int64_t>(
      space.f_blocks == 0 ? plenty : std::min<std::uint64_t>(space.f_bavail * space.f_frsize, plenty));
  return directory;
}

}  // namespace

Implementations operations() { return {implement(examine_directory, examine)}; }

}  // namespace cc::checks::paths
