#include "rehearsal/tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "rehearsal/rehearsal.hpp"

namespace cc::rehearsal {
namespace {

std::string inside(const std::string& folder, const std::string& name) {
  return (folder == "/" ? "" : folder) + "/" + name;
}

bool is_in_proc(const File& file) { return file.real == "/proc" || file.real.starts_with("/proc/"); }

// The process whose folder in /proc has the path, or 0.
pid_t process_of(const std::string& path) {
  return static_cast<pid_t>(to_integer(before(after(path, "/proc/"), "/")).value_or(0));
}

bool is_plain_name(const Found& found) { return found.folder != nullptr && !one_of(found.name, {".", ".."}); }

// A process may still be in such a folder, or have it open.
bool is_removed(const File& file) {
  return file.parent != nullptr && file.parent->children.contains(file.name) &&
         file.parent->children.at(file.name) != &file;
}

}  // namespace

bool is_in_jail(pid_t process) {
  const std::string status = Root().read(text("/proc/{}/status", process)).value_or("");
  return contains(status, text("\nTracerPid:\t{}\n", getpid()));
}

Tree::Tree(Scratch& scratch) : scratch_(scratch), root_(&keep({.mode = S_IFDIR | 0755, .real = "/"})) {}

File& Tree::keep(File file) {
  if (files_.size() >= caps::names) throw CapReached("the limit of {} names", caps::names);
  File& kept = files_.emplace_back(std::move(file));
  by_backing_.emplace(backing(kept), &kept);
  return kept;
}

void Tree::attach(File& folder, const std::string& name, File& file) {
  folder.children[name] = &file;
  file.parent = &folder;
  file.name = name;
}

std::string Tree::full_name(const File& file) {
  return file.parent == nullptr ? "/" : inside(full_name(*file.parent), file.name);
}

std::string Tree::backing(const File& file) const {
  return file.is_made() ? scratch_.path_of(file.number) : file.real;
}

std::string Tree::read(const File& file, std::size_t limit) const {
  return S_ISREG(file.mode) ? Root().read(content_path(file), limit).value_or("") : "";
}

int Tree::refusal(const File& file, int wanted) {
  if (!file.is_made() && !file.has_new_mode) return access(file.real.c_str(), wanted) == 0 ? 0 : errno;
  const bool is_roots_right = geteuid() == 0 && (wanted != X_OK || S_ISDIR(file.mode));
  return is_roots_right || (static_cast<int>(file.mode >> 6U) & wanted) == wanted ? 0 : EACCES;
}

// Null, with the reason in errno, if there is none.
File* Tree::child(File& folder, const std::string& name, pid_t caller) {
  errno = ENOENT;
  if (name == ".") return &folder;
  if (name == "..") return folder.parent == nullptr ? &folder : folder.parent;
  // What /proc has changes all the time, so it is looked at anew.
  const auto known = folder.children.find(name);
  const bool is_known = known != folder.children.end();
  if (is_known && (known->second == nullptr || !is_in_proc(*known->second))) return known->second;
  struct stat status {};
  const std::string real = inside(folder.real, name);
  if (folder.is_made() || lstat(real.c_str(), &status) != 0) return nullptr;
  File& file =
      is_known ? *known->second : keep({.mode = status.st_mode, .owner = status.st_uid, .real = real});
  if (S_ISLNK(file.mode)) file.target = Root().link_target(real).value_or("");
  if (one_of(real, {"/proc/self", "/proc/thread-self"})) file.target = std::to_string(caller);
  attach(folder, name, file);
  return &file;
}

File* Tree::behind(const std::string& link) {
  const std::string target = Root().link_target(link).value_or("");
  if (const auto known = by_backing_.find(target); known != by_backing_.end()) return known->second;
  if (target.starts_with("pipe:") && is_in_jail(process_of(link)))
    return &keep({.mode = S_IFIFO | 0600, .owner = geteuid(), .real = link, .is_pipe_of_jail = true});
  return target.starts_with("/") ? find(*root_, target, Follow::not_last, 0).file : nullptr;
}

Found Tree::find(File& start, const std::string& path, Follow follow, pid_t caller) {
  constexpr int most_links = 40;
  if (path.empty()) return {.error = ENOENT};
  Found found{.file = path.starts_with("/") ? root_ : &start};
  Strings rest = split(path, "/");
  std::ranges::reverse(rest);
  for (int links = 0; !rest.empty();) {
    File& folder = *found.file;
    if (!S_ISDIR(folder.mode)) return {.error = ENOTDIR, .lacking = full_name(folder)};
    const std::string name = rest.back();
    rest.pop_back();
    found = {child(folder, name, caller), rest.empty() ? &folder : nullptr, name};
    if (found.file == nullptr) {
      found.error = errno;
      found.lacking = inside(full_name(folder), name);
      found.must_be_folder = path.ends_with("/");
      return found;
    }
    const File& link = *found.file;
    const bool stays = follow == Follow::never_last || (follow == Follow::not_last && !path.ends_with("/"));
    if (!S_ISLNK(link.mode) || (rest.empty() && stays)) continue;
    if (++links > most_links) return {.error = ELOOP};
    if (is_in_proc(link) && process_of(link.real) != 0) {
      found = {.file = behind(link.real)};
      if (found.file == nullptr) return {.error = EACCES};
      continue;
    }
    const Strings parts = split(link.target, "/");
    rest.insert(rest.end(), parts.rbegin(), parts.rend());
    found = {.file = link.target.starts_with("/") ? root_ : &folder};
  }
  if (path.ends_with("/") && !S_ISDIR(found.file->mode)) return {.error = ENOTDIR};
  return found;
}

std::map<std::string, unsigned char> Tree::list(const File& folder) {
  std::map<std::string, unsigned char> entries;
  if (DIR* listing = folder.is_made() ? nullptr : opendir(folder.real.c_str())) {
    while (const dirent* entry = readdir(listing)) entries[entry->d_name] = entry->d_type;
    closedir(listing);
  }
  entries["."] = entries[".."] = DT_DIR;
  for (const auto& [name, file] : folder.children) {
    if (file == nullptr)
      entries.erase(name);
    else if (!is_in_proc(*file))
      entries[name] = IFTODT(file->mode);
  }
  return entries;
}

File& Tree::create(mode_t mode, std::string_view content) {
  const int number = S_ISREG(mode)    ? scratch_.make_file()
                     : S_ISDIR(mode)  ? scratch_.make_folder()
                     : S_ISFIFO(mode) ? scratch_.make_fifo()
                                      : 0;
  if (!content.empty()) scratch_.write(number, content);
  File& file = keep({.mode = mode, .owner = geteuid(), .number = number});
  set_mode(file, mode);
  return file;
}

int Tree::refusal_to_add(const Found& place) {
  if (place.file != nullptr) return EEXIST;
  if (place.folder == nullptr || place.error != ENOENT) return place.error;
  return is_removed(*place.folder) ? ENOENT : refusal(*place.folder, W_OK | X_OK);
}

int Tree::make(Found& place, mode_t mode, const std::string& target) {
  if (const int error = refusal_to_add(place)) return error;
  if (place.must_be_folder && !S_ISDIR(mode)) return EISDIR;
  place.file = &create(mode, "");
  place.file->target = target;
  attach(*place.folder, place.name, *place.file);
  return 0;
}

int Tree::link(Found& place, const File& file) {
  if (const int error = refusal_to_add(place)) return error;
  if (!S_ISREG(file.mode) && !S_ISLNK(file.mode)) return EPERM;
  attach(*place.folder, place.name, keep(file));
  return 0;
}

int Tree::remove(const Found& found, bool as_folder) {
  constexpr std::size_t dots = 2;
  if (found.file == nullptr) return found.error;
  if (!is_plain_name(found)) return EINVAL;
  if (S_ISDIR(found.file->mode) != as_folder) return as_folder ? ENOTDIR : EISDIR;
  if (const int error = refusal(*found.folder, W_OK | X_OK)) return error;
  if (as_folder && list(*found.file).size() > dots) return ENOTEMPTY;
  found.folder->children[found.name] = nullptr;
  return 0;
}

int Tree::rename(const Found& from, const Found& to) {
  if (from.file == nullptr) return from.error;
  if (from.file == to.file) return 0;
  if (!is_plain_name(from)) return EBUSY;
  if (to.must_be_folder && !S_ISDIR(from.file->mode)) return ENOTDIR;
  for (const File* above = to.folder; above != nullptr; above = above->parent)
    if (above == from.file) return EINVAL;
  if (const int error = refusal(*from.folder, W_OK | X_OK)) return error;
  if (const int error = to.file == nullptr ? refusal_to_add(to) : remove(to, S_ISDIR(from.file->mode)))
    return error;
  from.folder->children[from.name] = nullptr;
  attach(*to.folder, to.name, *from.file);
  return 0;
}

void Tree::set_mode(File& file, mode_t mode) {
  file.mode = (file.mode & S_IFMT) | (mode & ALLPERMS);
  file.has_new_mode = true;
  if (file.number != 0) scratch_.set_mode(file.number, file.mode);
}

bool Tree::fill(File& file, bool keeps_content) {
  if (file.is_made() && !file.is_hollow) {
    if (!keeps_content) scratch_.resize(file.number, 0);
    return true;
  }
  const auto status = Root().status(file.real_content());
  const off_t size = keeps_content && status ? status->st_size : 0;
  if (!file.is_made()) file.number = scratch_.make_file();
  if (size > 0 && size <= caps::file) scratch_.write(file.number, read(file, size));
  file.real.clear();
  file.is_hollow = false;
  by_backing_[backing(file)] = &file;
  set_mode(file, file.mode);
  return size <= caps::file;
}

File& Tree::plant(const std::string& full_path, const std::optional<std::string>& content) {
  File* folder = find(dir_name(full_path)).file;
  if (folder == nullptr || !S_ISDIR(folder->mode)) folder = &plant(dir_name(full_path), std::nullopt);
  File& file = create((content ? S_IFREG : S_IFDIR) | 0755, content.value_or(""));
  attach(*folder, base_name(full_path), file);
  return file;
}

File& Tree::nameless(std::string_view content) { return create(S_IFREG | 0600, content); }

void Tree::hide(const std::string& full_path) {
  if (const Found found = find(full_path); found.folder != nullptr)
    found.folder->children[found.name] = nullptr;
}

}  // namespace cc::rehearsal
