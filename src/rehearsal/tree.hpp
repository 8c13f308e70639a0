// The files as the script sees them: a table of names over the real files, which are only ever read. The
// table follows every link itself, so the kernel never walks a path of the script's.
#pragma once

#include <unordered_map>

#include "rehearsal/scratch.hpp"

namespace cc::rehearsal {

struct File {
  mode_t mode = 0;  // with the type
  uid_t owner = 0;
  std::string real = {};  // the real file that has its content, by a path without links
  int number = 0;         // or else the scratch file; a link that the script has made has neither
  std::string target = {};
  // For a copy that has not been changed: the real file. The scratch file is filled only when it is opened.
  std::string original = {};
  bool is_hollow = false;
  bool has_new_mode = false;
  bool is_pipe_of_jail = false;      // `real` then names a descriptor in /proc
  std::optional<bool> may_run = {};  // once that has been found out for `real`

  File* parent = nullptr;
  std::string name = {};
  std::map<std::string, File*> children = {};  // those seen so far; null for one that was removed

  bool is_made() const { return real.empty(); }
  // The real file with the same content, or "".
  const std::string& real_content() const { return is_made() ? original : real; }
};

// Where a path leads.
struct Found {
  File* file = nullptr;
  File* folder = nullptr;  // that has the last part, or would have it; null if the walk ended earlier
  std::string name = {};   // the part at which the walk ended
  int error = 0;
  std::string lacking = {};  // with an error, the full name of that part
  bool must_be_folder = false;
};

// A slash at the end has the last link followed, except for a call that changes that very name.
enum class Follow { all, not_last, never_last };

// Whether the supervisor traces this process.
bool is_in_jail(pid_t process);

// The members that change the table return 0 or the errno that the real call would give.
class Tree {
 public:
  explicit Tree(Scratch& scratch);

  // `caller` is what /proc/self stands for.
  Found find(File& start, const std::string& path, Follow follow, pid_t caller);
  Found find(const std::string& full_path) { return find(*root_, full_path, Follow::all, 0); }
  // The file behind a link in /proc, such as a process's directory or descriptor; null if it is none.
  File* behind(const std::string& link);

  static std::string full_name(const File& file);
  // Whether it really exists, under the name that the script knows.
  static bool is_in_place(const File& file) { return file.real == full_name(file); }
  // The path by which the kernel opens it.
  std::string backing(const File& file) const;
  // Where its content is, which for a copy that is not filled yet is the original.
  std::string content_path(const File& file) const { return file.is_hollow ? file.original : backing(file); }
  std::string read(const File& file, std::size_t limit) const;
  // `wanted` is as for access.
  static int refusal(const File& file, int wanted);
  // The types, as in d_type, by name.
  static std::map<std::string, unsigned char> list(const File& folder);

  int make(Found& place, mode_t mode, const std::string& target = "");
  int link(Found& place, const File& file);
  int remove(const Found& found, bool as_folder);
  int rename(const Found& from, const Found& to);
  void set_mode(File& file, mode_t mode);
  // Gives a regular file its content in the scratch folder. Returns false if that is too large, and left out.
  bool fill(File& file, bool keeps_content);

  // These ask for no permission.
  File& plant(const std::string& full_path, const std::optional<std::string>& content);
  File& nameless(std::string_view content);
  void hide(const std::string& full_path);

 private:
  File& keep(File file);
  File& create(mode_t mode, std::string_view content);
  static void attach(File& folder, const std::string& name, File& file);
  File* child(File& folder, const std::string& name, pid_t caller);
  static int refusal_to_add(const Found& place);

  Scratch& scratch_;
  std::deque<File> files_;
  std::unordered_map<std::string, File*> by_backing_;
  File* root_;
};

}  // namespace cc::rehearsal
