#include "lib/base/files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace cc {
namespace {

bool is_stream(const std::string& path) {
  struct stat status {};
  return path == "-" || starts_with_any(path, {"/dev/std", "/dev/fd/"}) ||
         (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

// The file that a path leads to, even if it does not exist yet.
std::string final_target(std::filesystem::path path) {
  std::error_code unresolved;
  for (int links = 0; links < 40 && std::filesystem::is_symlink(path, unresolved); ++links)
    path = path.parent_path() / std::filesystem::read_symlink(path, unresolved);
  const auto target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, unresolved), unresolved);
  return unresolved ? path : target;
}

// Some file systems refuse every chown, even to the same owner.
bool give_owner(const Fd& file, const struct stat& model) {
  struct stat own {};
  return (fstat(file.get(), &own) == 0 && own.st_uid == model.st_uid && own.st_gid == model.st_gid) ||
         fchown(file.get(), model.st_uid, model.st_gid) == 0;
}

bool copy_acl(const std::string& from, const Fd& to) {
  constexpr const char* name = "system.posix_acl_access";
  std::array<char, 65536> acl;
  const auto size = getxattr(from.c_str(), name, acl.data(), acl.size());
  return size <= 0 || fsetxattr(to.get(), name, acl.data(), static_cast<std::size_t>(size), 0) == 0;
}

// The room is taken before anything is overwritten, and `copy` has the content meanwhile.
void write_in_place(const std::string& path, std::string_view content, const std::string& copy) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const auto size = static_cast<off_t>(content.size());
  if (!file ||
      (size > 0 && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)) {
    const std::string reason = errno_text();
    unlink(copy.c_str());
    throw Error("cannot write {}: {}", path, reason);
  }
  if (!write_all(file.get(), content) || ftruncate(file.get(), size) != 0 || fsync(file.get()) != 0)
    throw Error("cannot write {}: {}; its new content is in {}", path, errno_text(), copy);
  unlink(copy.c_str());
}

}  // namespace

void Fd::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

MappedFile::MappedFile(const Fd& file, std::size_t limit) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return;
  const std::size_t size = std::min(static_cast<std::size_t>(status.st_size), limit);
  if (const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0); start != MAP_FAILED)
    bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::string errno_text() { return std::strerror(errno); }

bool read_some(int fd, std::string& into) {
  std::array<char, 65536> buffer;
  const auto count = ::read(fd, buffer.data(), buffer.size());
  if (count < 0) return errno == EAGAIN || errno == EINTR;
  into.append(buffer.data(), static_cast<std::size_t>(count));
  errno = 0;
  return count > 0;
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const auto count = ::write(fd, data.data(), data.size());
    if (count < 0) return false;
    data.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::string read_input(const std::string& path, std::size_t limit) {
  const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Error("{}: {}", path, errno_text());
  struct stat status {};
  fstat(file.get(), &status);
  const auto size = static_cast<std::size_t>(status.st_size);
  std::string content;
  if (size <= limit) content.reserve(size);
  while (size <= limit && content.size() <= limit) {
    if (read_some(file.get(), content)) continue;
    if (errno != 0) throw Error("{}: {}", path, errno_text());
    return content;
  }
  throw Error("{}: larger than the limit of {}", path, size_text(static_cast<std::int64_t>(limit)));
}

bool is_same_file(const std::string& path, const std::string& other) {
  if (path.empty() || other.empty() || is_stream(path) || is_stream(other)) return false;
  std::error_code missing;
  return std::filesystem::equivalent(path, other, missing) || final_target(path) == final_target(other);
}

bool is_private_folder(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & 0077U) == 0;
}

void require_writable(const std::string& path) {
  if (is_stream(path)) return;
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw Error("cannot write {}: it is a directory", path);
    if ((status.st_mode & 0222U) == 0 || access(path.c_str(), W_OK) != 0)
      throw Error("cannot write {}: it is read-only", path);
  }
  if (access(dir_name(final_target(path)).c_str(), W_OK) != 0)
    throw Error("cannot write {}: {}", path, errno_text());
}

void give_to_owner_of_folder(const Fd& file) {
  const auto path = Root().resolve(text("/proc/self/fd/{}", file.get()));
  struct stat folder {};
  if (geteuid() == 0 && path && stat(dir_name(*path).c_str(), &folder) == 0) give_owner(file, folder);
}

void replace_file(const std::string& path, std::string_view content, NewOwner owner) {
  if (is_stream(path)) {
    const Fd stream(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream || !write_all(stream.get(), content)) throw Error("cannot write {}: {}", path, errno_text());
    return;
  }
  const std::string target = final_target(path);
  const mode_t mask = umask(0);
  umask(mask);
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  std::string temporary = target + ".XXXXXX";
  const Fd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw Error("cannot write {}: {}", path, errno_text());
  if (!exists && owner == NewOwner::of_folder) give_to_owner_of_folder(file);
  if (write_all(file.get(), content) && fsync(file.get()) == 0) {
    if (exists && !give_owner(file, old)) return write_in_place(target, content, temporary);
    if (fchmod(file.get(), exists ? old.st_mode & 0777U : 0666U & ~mask) == 0 && copy_acl(target, file) &&
        rename(temporary.c_str(), target.c_str()) == 0)
      return;
  }
  const std::string reason = errno_text();
  unlink(temporary.c_str());
  throw Error("cannot write {}: {}", path, reason);
}

std::string environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string first_set(const Strings& names) {
  for (const auto& name : names)
    if (!environment(name).empty()) return name;
  return "";
}

std::string expand_home(const std::string& path) {
  return path.starts_with("~") ? environment("HOME") + path.substr(1) : path;
}

// Disks that were cloned from one image differ only in when a folder was made on them.
std::string local_folder_identity(const std::string& path) {
  constexpr long zfs_magic = 0x2fc12fc1;
  constexpr std::array<long, 8> local_types{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,      BTRFS_SUPER_MAGIC,
                                            F2FS_SUPER_MAGIC, TMPFS_MAGIC,          RAMFS_MAGIC,
                                            zfs_magic,        OVERLAYFS_SUPER_MAGIC};
  struct statfs volume {};
  struct stat folder {};
  if (statfs(path.c_str(), &volume) != 0 || !has(local_types, volume.f_type) ||
      stat(path.c_str(), &folder) != 0)
    return "";
  struct statx birth {};  // stays zero where the kernel does not tell
  statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &birth);
  return text("{:x}-{:x}-{:x}-{:x}-{:x}", folder.st_dev, static_cast<unsigned>(volume.f_fsid.__val[0]),
              folder.st_ino, birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec);
}

MemoryProgram::MemoryProgram(const std::string& name, std::string_view content)
    : file_(memfd_create(name.substr(0, 200).c_str(), 0)) {
  if (!file_ || !write_all(file_.get(), content))
    throw Error("cannot hold {} in memory: {}", name, errno_text());
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", errno_text());
  return {Fd(ends[0]), Fd(ends[1])};
}

std::string search_path() {
  const auto path = environment("PATH");
  return path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path;
}

std::string first_lacking(std::string path) {
  std::string lacking;
  for (; !Root().exists(path) && path != lacking; path = dir_name(path)) lacking = path;
  return lacking;
}

std::string real_program_path(const std::string& name) {
  const auto found = Root().which(name, search_path());
  return found ? Root().resolve(*found).value_or("") : "";
}

}  // namespace cc
