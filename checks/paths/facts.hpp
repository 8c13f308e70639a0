#pragma once

#include "clustercheck/check.hpp"

namespace cc::checks::paths {

struct PathArguments {
  std::string path;  // ~ is the home directory
  CC_FIELDS(path)
};

// Redaction keeps these words, even if a server is named after its file system, such as "lustre".
inline constexpr char network_types[] =
    "nfs nfs4 lustre gpfs beegfs ceph cifs smb3 panfs wekafs pvfs2 afs 9p virtiofs dvs gfs2 ocfs2";
using MountType = OwnWord<std::string, network_types>;

// The file system that a directory lies on.
struct Mount {
  FilePath point;
  MountType type;
  Marked<TextKind::mount_source> source;
  Marked<TextKind::mount_options> options;
  CC_FIELDS(point, type, source, options)
};

struct Directory {
  bool exists = false, enterable = false;
  // If the directory does not exist, the next three describe the nearest folder above it that does.
  bool writable = false, out_of_inodes = false;
  std::int64_t free_bytes = 0;  // capped, since plenty is all that matters
  Mount mount = {};
  std::uint64_t inode = 0;  // equal on all hosts that share the directory, and on its server
  std::int64_t changed_ns = 0;
  bool is_mount_point = false;
  CC_FIELDS(exists, enterable, writable, out_of_inodes, free_bytes, mount, inode, changed_ns, is_mount_point)
};

// One path at a time, so that a mount that hangs costs one result.
inline constexpr Operation<PathArguments, Directory> examine_directory{"paths.directory",
                                                                       "home tmp shm work mount"};

struct Contents {
  bool is_empty = false;
  CC_FIELDS(is_empty)
};
inline constexpr Operation<PathArguments, Contents> look_inside{"paths.contents"};

struct OutputPlace {
  std::string problem;  // why the file could not be written, even if its folders were made
  bool lacks_folder = false;
  CC_FIELDS(problem, lacks_folder)
};
// Creates neither the file nor its folders.
inline constexpr Operation<PathArguments, OutputPlace> examine_output{"paths.output", "output"};

// The mount that holds a path without links, by the text of /proc/self/mountinfo.
Mount mount_of(const std::string& path, std::string_view table);

// By path, what each host has there.
using SharedPlaces = std::map<std::string, std::map<HostId, const Directory*>>;
void judge_mounts(const Cluster& cluster, const SharedPlaces& places, Findings& findings);
Tasks plan_expected_mounts(const Cluster& cluster);
std::vector<const Trait*> mount_traits();
Attributes mount_attributes(const Cluster& cluster, HostId host);

Tasks plan_outputs(const Cluster& cluster);
void judge_outputs(const Cluster& cluster, Findings& findings);

}  // namespace cc::checks::paths
