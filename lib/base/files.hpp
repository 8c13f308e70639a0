// Descriptors, whole files, and a file tree that may be an unpacked image.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <utility>

#include "lib/base/text.hpp"

namespace cc {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd() { close(); }
  void close();
  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Pipe {
  Fd reading, writing;
};
Pipe open_pipe();  // throws Error

std::string errno_text();
// Appends what one read returns. False at the end of the stream or on an error.
bool read_some(int fd, std::string& into);
// False on an error, or when a signal interrupts it.
bool write_all(int fd, std::string_view data);

// Reads a file that the user named; "-" is standard input. Throws Error, also past the limit.
std::string read_input(const std::string& path, std::size_t limit);
// Throws Error unless replace_file can be expected to succeed.
void require_writable(const std::string& path);
// Whether writing to one path would replace the other, by whatever links. False for devices and pipes.
bool is_same_file(const std::string& path, const std::string& other);
enum class NewOwner { caller, of_folder };
// Replaces a file atomically, keeping its owner, group, mode and ACL. A file that this process cannot give
// back to its owner is written in place, as is a device or a pipe; "-" is standard output. Throws Error.
void replace_file(const std::string& path, std::string_view content, NewOwner owner = NewOwner::caller);
// For a file that root has just made. It goes by the folder in which the file really is, whatever links have
// led there, so nobody gets a file where they could not have made one.
void give_to_owner_of_folder(const Fd& file);

// Whether the path is a folder of this user's that nobody else may enter, and no link.
bool is_private_folder(const std::string& path);

// What tells a folder on a local disk from the folders of the same name on other hosts. Hosts that see the
// very same folder give the same text. Empty for any other file system, since hosts may share that.
std::string local_folder_identity(const std::string& path);

// A program that runs from memory, so that nothing is left on the host however the run ends.
class MemoryProgram {
 public:
  MemoryProgram(const std::string& name, std::string_view content);  // throws Error
  // The path is valid in this process and its children.
  std::string path() const { return text("/proc/self/fd/{}", file_.get()); }

 private:
  Fd file_;
};

constexpr std::size_t whole_file = static_cast<std::size_t>(-1);

// A file's bytes, in place. For programs and libraries, where a copy costs more than the work on it.
// The process crashes if the file is cut short meanwhile, so only an operation that may block uses it.
class MappedFile {
 public:
  // At most `limit` bytes; none if the file cannot be mapped.
  MappedFile(const Fd& file, std::size_t limit);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// A file tree whose paths, symbolic links included, never lead outside it.
class Root {
 public:
  explicit Root(std::string directory = "") : directory_(std::move(directory)) {}
  bool is_live() const { return directory_.empty(); }
  // The path inside the tree with all links followed; nothing if it does not exist.
  std::optional<std::string> resolve(const std::string& path) const;
  // The same, and `on_folder` gets each folder in which a name is looked up on the way.
  std::optional<std::string> resolve(const std::string& path,
                                     const std::function<void(const std::string&)>& on_folder) const;
  // The name on this machine of a path that `resolve` has returned.
  std::string outside(const std::string& resolved) const { return directory_ + resolved; }
  // What a symbolic link says, which need not exist; nothing for any other file.
  std::optional<std::string> link_target(const std::string& path) const;
  // At most `limit` bytes of a regular file.
  std::optional<std::string> read(const std::string& path, std::size_t limit = 64U << 20U) const;
  MappedFile map(const std::string& path, std::size_t limit = 64U << 20U) const {
    return {open_regular(path), limit};
  }
  // The trimmed content of a small file, or "".
  std::string line(const std::string& path) const;
  // A file's lines without comments and blank lines, and with single blanks between words.
  Strings config_lines(const std::string& path) const;
  // Sorted names in a directory.
  Strings list(const std::string& path) const;
  // Full paths that match a pattern with wildcards in its last part.
  Strings glob(const std::string& pattern) const;
  bool exists(const std::string& path) const;
  // With all links followed; nothing if it does not exist, or this process cannot get there.
  std::optional<struct stat> status(const std::string& path) const;
  bool is_executable(const std::string& path) const;
  // Finds a program as a shell would, in a colon-separated search path.
  std::optional<std::string> which(const std::string& name, const std::string& search_path) const;

 private:
  std::string outer_path(const std::string& path) const;
  Fd open_regular(const std::string& path) const;
  std::string directory_;
};

// The first part of the path that does not exist, or "".
std::string first_lacking(std::string path);

// The variable's value, or "".
std::string environment(const std::string& name);
// The name of the first of these variables that has a value, or "".
std::string first_set(const Strings& names);
// The path with the home directory in place of a leading ~.
std::string expand_home(const std::string& path);
// $PATH, or the usual folders where cron or a prolog sets none.
std::string search_path();
// The file that a command's name stands for, by the PATH and with all links followed; or "".
std::string real_program_path(const std::string& name);

}  // namespace cc
