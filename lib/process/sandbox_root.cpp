// The new root is a tmpfs, into which each entry of the image's root is bound. So the image needs no mount
// points, and nothing is ever written to it.
#include "lib/process/sandbox_root.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "lib/base/mounts.hpp"

namespace cc {
namespace {

// Where the new root is put together. Only this process sees that.
const std::string stage = "/tmp";
const std::string closed_file = "/.clustercheck-closed-file", closed_folder = "/.clustercheck-closed-folder";

void mount_at(const std::string& target, const std::string& source, const char* type, unsigned long flags,
              const std::string& options = "") {
  require_success(mount(source.c_str(), target.c_str(), type, flags, options.c_str()),
                  text("cannot mount {} for the image", type == nullptr ? base_name(source) : type));
}

void mount_tmpfs(const std::string& target, mode_t mode) {
  mount_at(target, "tmpfs", "tmpfs", MS_NOSUID | MS_NODEV, text("mode={:o},size=1g", mode));
}

void make_file(const std::string& path, mode_t mode, std::string_view content = "") {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  require_success(file && write_all(file.get(), content) ? 0 : -1, "cannot make " + base_name(path));
}

void make_folder(const std::string& path, mode_t mode = 0755) {
  require_success(mkdir(path.c_str(), mode), "cannot make " + base_name(path));
}

// For our copy of a file, whose owner may be the user: everybody gets what others have of the original.
std::optional<mode_t> mode_for_copy_of(const Root& image, const std::string& path) {
  const auto status = image.status(path);
  if (!status) return std::nullopt;
  return (status->st_mode & S_IRWXO) * 0111 | (status->st_mode & S_ISVTX);
}

void mirror(const Root& image, const std::string& folder, const std::string& target,
            const Strings& left_out) {
  const std::string source = image.outside(image.resolve(folder).value_or(folder));
  for (const auto& name : image.list(folder)) {
    const std::string from = source + "/" + name, to = target + "/" + name;
    struct stat status {};
    if (has(left_out, name) || name.starts_with(".clustercheck-") || lstat(from.c_str(), &status) != 0)
      continue;
    if (S_ISLNK(status.st_mode))
      require_success(symlink(image.link_target(folder + "/" + name).value_or("").c_str(), to.c_str()),
                      "cannot make a link");
    if (S_ISDIR(status.st_mode)) make_folder(to);
    if (S_ISREG(status.st_mode)) make_file(to, 0);
    if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)) mount_at(to, from, nullptr, MS_BIND | MS_REC);
  }
}

// A node gets its users and its own name from elsewhere, so they are added here.
void make_etc(const Root& image, const Account& account) {
  const Variables additions{
      {"passwd", text("{0}:x:{1}:{1}::{2}:/bin/sh\n", account.name, sandbox_user, account.home)},
      {"group", text("{}:x:{}:\n", account.name, sandbox_user)},
      {"hosts", text("127.0.0.1 localhost {}\n", sandbox_host)}};
  make_folder(stage + "/etc");
  mirror(image, "/etc", stage + "/etc", {"passwd", "group", "hosts"});
  for (const auto& [name, line] : additions)
    make_file(text("{}/etc/{}", stage, name), mode_for_copy_of(image, "/etc/" + name).value_or(0444),
              line + image.read("/etc/" + name).value_or(""));
  chmod((stage + "/etc").c_str(), mode_for_copy_of(image, "/etc").value_or(0));
}

void make_kernel_folders() {
  for (const char* folder : {"/proc", "/sys", "/run", "/dev", "/dev/shm", "/dev/pts"})
    make_folder(stage + folder);
  mount_at(stage + "/proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC);
  mount_at(stage + "/sys", "sysfs", "sysfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC);
  for (const std::string device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}) {
    make_file(stage + device, 0);
    mount_at(stage + device, device, nullptr, MS_BIND);
  }
  for (const auto& [name, target] : Variables{{"ptmx", "pts/ptmx"},
                                              {"fd", "/proc/self/fd"},
                                              {"stdin", "fd/0"},
                                              {"stdout", "fd/1"},
                                              {"stderr", "fd/2"}})
    require_success(symlink(target.c_str(), text("{}/dev/{}", stage, name).c_str()), "cannot make a link");
}

void cover_what_only_the_owner_may_read(const std::string& folder) {
  namespace fs = std::filesystem;
  constexpr int most_covers = 2000;
  int covers = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    struct stat status {};
    if (lstat(entry->path().c_str(), &status) != 0 || status.st_uid != sandbox_user) continue;
    const bool is_folder = S_ISDIR(status.st_mode);
    if (!(is_folder || S_ISREG(status.st_mode)) || (status.st_mode & (is_folder ? S_IXOTH : S_IROTH)) != 0)
      continue;
    if (++covers > most_covers) throw Error("only their owner may read thousands of files in {}", folder);
    entry.disable_recursion_pending();
    mount_at(entry->path(), is_folder ? closed_folder : closed_file, nullptr, MS_BIND);
  }
}

// A mount that another one hides cannot be named, and cannot be reached either.
void make_all_read_only() {
  std::map<std::string, bool> forbids_running;
  for (const MountEntry& entry : mount_table()) forbids_running[entry.point] = has(entry.options, "noexec");
  if (forbids_running.empty()) throw Error("cannot list the mounts");
  if (forbids_running.contains("/usr") && forbids_running.at("/usr"))
    throw Error("the image lies on a file system that is mounted noexec");
  for (const auto& [point, is_noexec] : forbids_running) {
    const unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | (is_noexec ? MS_NOEXEC : 0) |
                                (point.starts_with("/dev/") ? 0 : MS_NODEV);
    if (mount(nullptr, point.c_str(), nullptr, flags, nullptr) != 0 && errno != ENOENT)
      throw Error("cannot make {} read-only ({})", point, errno_text());
  }
}

// By their paths without links, with their modes. What the nodes mount there is open to all.
std::map<std::string, mode_t> temporary_folders_of(const Root& image) {
  std::map<std::string, mode_t> folders;
  const Strings mounted_later = planned_mount_points(image);
  for (const std::string folder : {"/tmp", "/var/tmp"})
    if (const auto mode = has(mounted_later, folder) ? 01777 : mode_for_copy_of(image, folder))
      folders.emplace(image.resolve(folder).value_or(folder), *mode);
  folders.erase("/");
  return folders;
}

}  // namespace

void change_root_to(const std::string& image_folder, const Account& account, const Strings& folders) {
  require_success(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr),
                  "cannot keep mounts private, as in a chroot");
  // The stage may hide the image's folder.
  const Fd handle(open(image_folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat owner {};
  require_success(fstatat(handle.get(), "etc", &owner, AT_SYMLINK_NOFOLLOW), "cannot open the image");
  const Root image(text("/proc/self/fd/{}", handle.get()));
  const std::map<std::string, mode_t> temporary = temporary_folders_of(image);
  Strings own{"etc", "proc", "sys", "run", "dev"};
  if (temporary.contains("/tmp")) own.emplace_back("tmp");

  mount_tmpfs(stage, 0755);
  mirror(image, "/", stage, own);
  if (has(own, "tmp")) make_folder(stage + "/tmp");
  make_etc(image, account);
  make_kernel_folders();
  make_file(stage + sandbox_mark, 0444);
  make_file(stage + closed_file, 0);
  make_folder(stage + closed_folder, 0);
  chmod(stage.c_str(), mode_for_copy_of(image, "/").value_or(0));

  // From here on, no link in the image can lead out of it.
  require_success(chdir(stage.c_str()), "cannot enter the image");
  require_success(syscall(SYS_pivot_root, ".", "."), "cannot change the root");
  require_success(umount2(".", MNT_DETACH), "cannot leave the old root");
  if (owner.st_uid == geteuid() && geteuid() != 0) {
    cover_what_only_the_owner_may_read("/etc");
    for (const auto& folder : folders) cover_what_only_the_owner_may_read(folder);
  }
  make_all_read_only();
  mount_at("/dev/pts", "devpts", "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666");
  mount_tmpfs("/dev/shm", 01777);
  mount_tmpfs("/run", 0755);
  make_folder(account.home, 0700);
  require_success(chown(account.home.c_str(), sandbox_user, sandbox_user), "cannot make a home");
  for (const auto& [folder, mode] : temporary)
    if (std::error_code absent; std::filesystem::is_directory(folder, absent)) mount_tmpfs(folder, mode);
}

}  // namespace cc
