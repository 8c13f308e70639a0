#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/base/digest.hpp"
#include "lib/base/elf.hpp"
#include "trial/host/host.hpp"

namespace cc {
extern const std::string_view embedded_trial_helper;
}

namespace cc::trial {
namespace {

constexpr std::string_view name_prefix = ".clustercheck-trial-";

// Fixed places come first, since the launch line is simplest when all hosts use the same one.
Strings possible_paths(const std::string& mark) {
  Strings paths;
  for (const std::string& base : {std::string("/tmp"), std::string("/var/tmp"), std::string("/dev/shm"),
                                  environment("TMPDIR"), environment("XDG_RUNTIME_DIR"), environment("HOME")})
    if (base.starts_with("/")) paths.push_back(text("{}/{}{}", base, name_prefix, mark));
  return paths;
}

// Demands room to spare, so that the trial's own files are never what makes the launch fail.
bool is_suitable(const std::string& base) {
  constexpr std::uint64_t room = 48U << 20U;
  struct statvfs space {};
  return statvfs(base.c_str(), &space) == 0 && (space.f_flag & ST_NOEXEC) == 0 &&
         (space.f_blocks == 0 || space.f_bavail * space.f_frsize >= room);
}

// Writes a new file and renames it, since another host may be running the file that is already there.
bool install(const std::string& path, std::string_view content) {
  const std::string temporary = path + "." + random_token();
  Fd file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
  if (!file || !write_all(file.get(), content)) return false;
  file.close();
  return rename(temporary.c_str(), path.c_str()) == 0;
}

// A link to the cached probe takes no room and no time.
bool install_stand_in(const std::string& path) {
  return link(cached_probe_path().c_str(), path.c_str()) == 0 ||
         install(path, with_absolute_run_path(std::string(Root().map("/proc/self/exe", 1U << 30U).bytes())));
}

// A policy such as fapolicyd's refuses files that have every permission, so only an attempt tells. Both
// programs end at once. Without an argument, the head's stand-in would check the job that it runs in.
bool is_refused(const std::string& program) {
  const Output tried = run({.argv = {program, "--version"}, .role = Role::own_program}, 1s);
  return tried.status == 127 && says_refusal(tried.err);
}

// A keeper writes into the lock file once it holds the lock, so an empty file is not abandoned.
bool is_lock_abandoned(const std::string& path) {
  if (Root().line(path).empty()) return false;
  const Fd lock(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return lock && flock(lock.get(), LOCK_SH | LOCK_NB) == 0;
}

std::string machine_name() {
  return short_digest(Root().line("/proc/sys/kernel/random/boot_id") +
                      Root().line("/proc/sys/kernel/hostname"));
}

}  // namespace

Folder::Folder(std::string path) : path_(std::move(path)), own_(path_ + "/" + machine_name()) {}

std::optional<Folder> Folder::create(const PrepareArguments& arguments) {
  for (const auto& path : possible_paths(arguments.mark)) {
    if (!is_suitable(dir_name(path))) continue;
    mkdir(path.c_str(), 0700);
    if (!is_private_folder(path)) continue;
    const Folder folder(path);
    if (mkdir(folder.own_.c_str(), 0700) == 0 && install_stand_in(path + "/" + stand_in_file) &&
        install(path + "/helper", embedded_trial_helper) &&
        install(path + "/instructions", encode(arguments.instructions).dump()) &&
        !is_refused(path + "/" + stand_in_file) && !is_refused(path + "/helper"))
      return folder;
    folder.remove();
  }
  return std::nullopt;
}

Folder Folder::of(const std::string& mark) {
  for (const auto& path : possible_paths(mark))
    if (Folder folder(path); is_private_folder(path) && Root().exists(folder.own_)) return folder;
  throw Error("the trial's folder is gone");
}

std::vector<Folder> Folder::abandoned(bool everywhere) {
  constexpr std::size_t local_places = 3;
  Strings patterns = possible_paths("*");
  if (!everywhere) patterns.resize(local_places);
  std::vector<Folder> found;
  for (const auto& pattern : patterns)
    for (const auto& path : Root().glob(pattern))
      if (const Folder folder(path); is_private_folder(path) && is_lock_abandoned(folder.own("lock")))
        found.push_back(folder);
  return found;
}

std::string Folder::mark() const { return after(base_name(path_), name_prefix); }

std::string Folder::of_attempt(const std::string& name) const {
  mkdir(own(name).c_str(), 0700);
  return own(name);
}

// A hard link, since a wrapper may resolve a symbolic one. Hosts that share the folder make the same link.
void Folder::link_stand_in(const std::string& name) const {
  const std::string stand_in = path_ + "/" + stand_in_file;
  if (link(stand_in.c_str(), name.c_str()) != 0 && errno != EEXIST &&
      !install(name, Root().map(stand_in).bytes()))
    throw Error("cannot make {}: {}", name, errno_text());
}

// A wrapper may hand the script to an interpreter of its own. That then quotes the last line as a syntax
// error, which shows that the stand-in did not run, and not that the job would fail.
void Folder::write_script_for(const std::string& link) const {
  const std::string content = text(
      "#!{}\n# This is not your program, but the stand-in of a trial by clustercheck.\n) cannot execute {}\n",
      link, base_name(link));
  if (script_for(link) != link && !install(script_for(link), content))
    throw Error("cannot write to {}: {}", path_, errno_text());
}

void Folder::remove() const {
  remove_leftovers(*this);
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  nftw(own_.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  // This leaves the folders of other hosts, and the last host to end removes the whole.
  for (const auto& name : Root().list(path_)) unlink((path_ + "/" + name).c_str());
  rmdir(path_.c_str());
}

void append_to(const std::string& path, std::string_view content) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  write_all(file.get(), content);
}

}  // namespace cc::trial
