// What an ordinary user may do with a file, whoever is asking. Root may do anything, and so learns nothing by
// trying.
#pragma once

#include "lib/base/codec.hpp"
#include "lib/base/files.hpp"

namespace cc {

// The values are those of a mode's digit, and of access(2).
enum class Right { run = 1, add_files = 3, read = 4, read_and_run = 5, read_and_write = 6 };

// The file, or the folder on the way to it, whose mode keeps users out.
struct Denial {
  FilePath path;
  int mode = 0;
  int lacking = 0;              // the bits of the Right that others do not have
  bool admits_a_group = false;  // a group of users or an ACL grants them, so the site may mean it so
  CC_FIELDS(path, mode, lacking, admits_a_group)

  bool operator==(const Denial&) const = default;
  std::string account() const { return text("{} has mode {:03o}", path, mode); }
  std::string repair() const;  // a chmod command
};

// A user who owns none of the files, and is in none of their groups.
class OrdinaryUser {
 public:
  // With `has_own_rights`, the user may also do whatever this process may.
  explicit OrdinaryUser(Root root, bool has_own_rights = false);

  // The first obstacle on the way. Nothing if there is none, even where the file is missing.
  std::optional<Denial> denial(const std::string& path, Right right);
  // The same for a program, which must be readable too if it is a script.
  std::optional<Denial> denial_to_start(const std::string& path);

 private:
  std::optional<Denial> denial_at(const std::string& resolved, Right right) const;

  Root root_;
  bool has_own_rights_;
  std::map<std::string, std::optional<Denial>> folders_;
};

}  // namespace cc
