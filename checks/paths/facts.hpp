#pragma once

#include "clustercheck/check.hpp"
#include "lib/base/mounts.hpp"

namespace cc::checks::paths {

struct PathArguments {
  std::string path;  // ~ is the home directory
  bool in_detail = false;
  bool with_space = false;
  CC_FIELDS(path, in_detail, with_space)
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

// A folder with less room than this is full. A full file system may still count a few blocks as free.
constexpr std::int64_t least_room = 64 << 10;

// The tighter of the user's quota and the group's. The kernel shows a project's quota as a smaller file
// system.
struct Quota {
  bool is_known = false;  // the kernel answered, even if only that there is no limit
  std::optional<std::int64_t> bytes_left = {};
  bool out_of_files = false;
  CC_FIELDS(is_known, bytes_left, out_of_files)
};

// Gathered only for a folder that the job may write to.
struct FolderDetails {
  std::string local_identity;  // see local_folder_identity
  Quota quota;
  CC_FIELDS(local_identity, quota)
};

// Of a file system, as an ordinary user may use it. A total of zero means that there is no limit.
struct Space {
  std::int64_t free_mib = 0, total_mib = 0, free_inodes = 0, total_inodes = 0;
  CC_FIELDS(free_mib, total_mib, free_inodes, total_inodes)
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
  std::optional<FolderDetails> details = {};  // snapshots of release 0.1 have none
  std::optional<Space> space = {};            // only of a path that the site's rules name
  CC_FIELDS(space, exists, enterable, writable, out_of_inodes, free_bytes, mount, inode, changed_ns,
            is_mount_point, details)
};

// One path at a time, so that a mount that hangs costs one result.
inline constexpr Operation<PathArguments, Directory> examine_directory{"paths.directory",
                                                                       "home tmp shm work mount"};

struct WriteTest {
  bool is_over_quota = false;
  CC_FIELDS(is_over_quota)
};
// Writes a block to a file without a name.
inline constexpr Operation<PathArguments, WriteTest> test_quota{"paths.quota", "home work"};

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

// What the job would do with a path. An input only has to be there.
CC_ENUM(Use, input, read, write)

struct Question {
  Use use = Use::input;
  FilePath directory, name;         // the name may be absolute
  std::int64_t bytes = 0;           // the room that is wanted, which caps the answer
  bool falls_back_to_home = false;  // if the directory cannot be entered, the name starts from the home
  bool may_be_slip = false;         // if it is missing, look for a name that is nearly the same
  CC_FIELDS(use, directory, name, bytes, falls_back_to_home, may_be_slip)

  std::string path() const;
};

struct Questions {
  std::vector<Question> list;
  CC_FIELDS(list)
};

// `not_tried` is for a path whose turn did not come in time.
CC_ENUM(Sight, not_tried, hangs, missing, unreadable, file, folder, special)

struct Sighting {
  Sight sight = Sight::not_tried;
  std::string problem = {};              // why the path is unreadable
  FilePath hung_at = {};                 // the mount point that hangs, or else the path
  std::int64_t size = 0;                 // of a file that is to be read
  std::optional<Directory> folder = {};  // that is to be written to
  // Of an input that is missing: the start of its name, which is most likely a slip, and what exists instead.
  FilePath misspelt = {}, meant = {};
  CC_FIELDS(misspelt, meant, sight, problem, hung_at, size, folder)
};

struct Sightings {
  std::vector<Sighting> list;  // by question
  CC_FIELDS(list)
};

// Many paths at once. Each mount has a process of its own, so one that hangs costs only its own paths.
inline constexpr Operation<Questions, Sightings> look_at_files{"paths.files", "required inputs"};

// A word of the launch line that may name an input.
struct Candidate {
  Question question;
  std::vector<int> programs;  // that are given the word
  std::string option;         // such as -in, if the line says that the word is an input
  bool is_output = false;     // the word is an output's folder, which matters only if its name is a slip
  CC_FIELDS(question, programs, option, is_output)
};

struct Candidates {
  std::vector<Candidate> list;
  int left_out = 0;
  CC_FIELDS(list, left_out)
};

struct Input {
  Candidate word;
  Sighting on_head;
  CC_FIELDS(word, on_head)
};

struct Inputs {
  std::vector<Input> list;
  int left_out = 0;  // words beyond the limits of number and time
  CC_FIELDS(list, left_out)
};

// On the head: keeps the candidates that are inputs. No other word goes to a node, or into the facts.
inline constexpr Operation<Candidates, Inputs> pick_inputs{"paths.inputs"};

// An absolute path without "." and repeated slashes.
inline std::string tidy_path(const std::string& path) {
  return "/" + join(without(split(path, "/"), [](const std::string& part) { return part == "."; }), "/");
}

inline std::string Question::path() const {
  return tidy_path(name.starts_with("/") ? name.plain() : directory + "/" + name);
}

}  // namespace cc::checks::paths
