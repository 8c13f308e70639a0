#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "paths/host.hpp"

namespace cc::checks::paths {
namespace {

// Every host with ranks is asked for each input.
constexpr std::size_t most_inputs = 200;

std::optional<Space> space_at(const std::string& path) {
  struct statvfs space {};
  if (statvfs(path.c_str(), &space) != 0) return std::nullopt;
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const auto mebibytes = [&](std::uint64_t blocks) { return capped(blocks * space.f_frsize >> 20U, most); };
  // As df counts it, without the blocks that are reserved for root.
  const std::uint64_t usable = space.f_blocks - space.f_bfree + space.f_bavail;
  const std::int64_t total_mib = space.f_blocks == 0 ? 0 : std::max<std::int64_t>(mebibytes(usable), 1);
  return Space{mebibytes(space.f_bavail), total_mib, capped(space.f_favail, most),
               capped(space.f_files, most)};
}

Directory examine(const PathArguments& arguments, OperationContext& /*context*/) {
  constexpr std::int64_t plenty = 16LL << 30U;
  const std::string path = arguments.path == "~" ? environment("HOME") : arguments.path;
  Directory directory = describe_directory(path, plenty);
  if (arguments.in_detail) directory.details = details_of(path, directory, plenty);
  if (arguments.with_space) directory.space = space_at(path);
  return directory;
}

WriteTest write_test(const PathArguments& arguments, OperationContext& /*context*/) {
  return {!write_nameless_file(arguments.path, /*may_borrow_name=*/true) && errno == EDQUOT};
}

Sightings sightings_of(const Questions& questions, OperationContext& context) {
  return {look_in_time(questions.list, context.limit)};
}

Inputs inputs_among(const Candidates& candidates, OperationContext& context) {
  std::vector<Question> questions;
  for (const Candidate& candidate : candidates.list) questions.push_back(candidate.question);
  const std::vector<Sighting> sightings = look_in_time(questions, context.limit);
  Inputs inputs{{}, candidates.left_out};
  for (std::size_t index = 0; index < sightings.size(); ++index) {
    const Sight sight = sightings[index].sight;
    const bool is_slip = !sightings[index].meant.empty();
    if (candidates.list[index].is_output && !is_slip) continue;
    const bool is_input =
        sight == Sight::file || sight == Sight::hangs || !candidates.list[index].option.empty() || is_slip;
    if (is_input && inputs.list.size() < most_inputs)
      inputs.list.push_back({candidates.list[index], sightings[index]});
    else if (is_input || sight == Sight::not_tried)
      ++inputs.left_out;
  }
  return inputs;
}

Contents contents_of(const PathArguments& arguments, OperationContext& /*context*/) {
  std::error_code unreadable;
  return {std::filesystem::is_empty(arguments.path, unreadable)};
}

OutputPlace place_of_output(const PathArguments& arguments, OperationContext& /*context*/) {
  const std::string& file = arguments.path;
  struct stat status {};
  if (stat(file.c_str(), &status) == 0 && !S_ISDIR(status.st_mode))
    return {access(file.c_str(), W_OK) == 0 ? "" : text("{}: {}", file, errno_text())};
  std::string folder = dir_name(file);
  while (stat(folder.c_str(), &status) != 0 && errno == ENOENT && folder.size() > 1)
    folder = dir_name(folder);
  const bool is_writable = access((folder + "/.").c_str(), W_OK | X_OK) == 0;
  return {is_writable ? "" : text("{}: {}", folder, errno_text()), folder != dir_name(file)};
}

}  // namespace

Directory describe_directory(std::string path, std::int64_t plenty) {
  Directory directory;
  struct stat status {};
  directory.exists = stat(path.c_str(), &status) == 0 ? S_ISDIR(status.st_mode) : errno == EACCES;
  directory.enterable = directory.exists && access(path.c_str(), X_OK) == 0;
  // Looking inside the directory makes an automounter mount it.
  if (stat((path + "/.").c_str(), &status) == 0) {
    const std::string real = Root().resolve(path).value_or(path);
    const MountEntry mount = mount_of(real, mount_table());
    directory.mount = {mount.point, mount.type, mount.source, shorten(join(mount.options, ","), 600)};
    directory.inode = status.st_ino;
    directory.changed_ns = status.st_ctim.tv_sec % 1'000'000'000 * 1'000'000'000 + status.st_ctim.tv_nsec;
    directory.is_mount_point = directory.mount.point == real;
  }
  struct statvfs space {};
  while (statvfs(path.c_str(), &space) != 0 && path.size() > 1) path = dir_name(path);
  directory.writable = access(path.c_str(), W_OK | X_OK) == 0;
  directory.out_of_inodes = space.f_files > 0 && space.f_favail == 0;
  // A file system without a size limit reports no blocks at all.
  directory.free_bytes = space.f_blocks == 0 ? plenty : capped(space.f_bavail * space.f_frsize, plenty);
  return directory;
}

FolderDetails details_of(const std::string& path, const Directory& directory, std::int64_t plenty) {
  if (!directory.enterable) return {};
  return {local_folder_identity(path),
          directory.writable ? read_quota(path, directory.mount, plenty) : Quota{}};
}

Implementations operations() {
  return {implement(examine_directory, examine),      implement(look_inside, contents_of),
          implement(examine_output, place_of_output), implement(look_at_files, sightings_of),
          implement(pick_inputs, inputs_among),       implement(test_quota, write_test)};
}

}  // namespace cc::checks::paths
