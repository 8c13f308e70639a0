// What is mounted now, and what a system will mount once it runs.
#pragma once

#include "lib/base/files.hpp"

namespace cc {

struct MountEntry {
  std::string point, type, source;
  Strings options;  // those of the mount, and then those of its file system
};

// Takes the text of /proc/self/mountinfo, which, unlike getmntent, has the options in the order that
// baselines keep. A later entry hides an earlier one at the same place.
std::vector<MountEntry> parse_mount_table(std::string_view table);
// Empty if it cannot be read. Reading it touches none of the mounts.
std::vector<MountEntry> mount_table();
// The entry that holds an absolute path, whose links are not followed; an empty one if none does.
MountEntry mount_of(const std::string& path, const std::vector<MountEntry>& table);

inline bool is_within(const std::string& path, const std::string& folder) {
  return folder == "/" || path == folder || path.starts_with(folder + "/");
}

// Where fstab, systemd and autofs mount something.
Strings planned_mount_points(const Root& root);

}  // namespace cc
