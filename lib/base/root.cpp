#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "lib/base/files.hpp"

namespace cc {

std::optional<std::string> Root::resolve(const std::string& path) const {
  if (!is_live()) return resolve(path, [](const std::string&) {});
  std::array<char, PATH_MAX> buffer;
  if (realpath(path.c_str(), buffer.data()) == nullptr) return std::nullopt;
  return buffer.data();
}

std::optional<std::string> Root::resolve(const std::string& path,
                                         const std::function<void(const std::string&)>& on_folder) const {
  std::array<char, PATH_MAX> buffer;
  Strings pending = split(path, "/");
  std::reverse(pending.begin(), pending.end());
  std::string resolved;
  for (int links = 0; !pending.empty();) {
    const std::string part = pending.back();
    pending.pop_back();
    on_folder(resolved.empty() ? "/" : resolved);
    if (part == "..") resolved.resize(std::min(resolved.size(), resolved.rfind('/')));
    if (part == "." || part == "..") continue;
    const auto length =
        readlink(text("{}{}/{}", directory_, resolved, part).c_str(), buffer.data(), buffer.size());
    if (length < 0 && errno == EINVAL) {
      resolved += "/" + part;
      continue;
    }
    if (length <= 0 || ++links > 40) return std::nullopt;
    if (buffer[0] == '/') resolved.clear();
    const Strings target = split({buffer.data(), static_cast<std::size_t>(length)}, "/");
    pending.insert(pending.end(), target.rbegin(), target.rend());
  }
  return resolved.empty() ? "/" : resolved;
}

std::optional<std::string> Root::link_target(const std::string& path) const {
  const std::string folder = outer_path(dir_name(path));
  std::array<char, PATH_MAX> target;
  const auto length = readlink((folder + "/" + base_name(path)).c_str(), target.data(), target.size());
  if (folder.empty() || length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

// Asks the kernel, which can follow a path through /proc/self/fd even where the folder has no name.
bool Root::exists(const std::string& path) const { return access(outer_path(path).c_str(), F_OK) == 0; }

std::optional<struct stat> Root::status(const std::string& path) const {
  struct stat found {};
  if (stat(outer_path(path).c_str(), &found) != 0) return std::nullopt;
  return found;
}

std::string Root::outer_path(const std::string& path) const {
  if (is_live()) return path;
  const auto resolved = resolve(path);
  return resolved ? outside(*resolved) : "";
}

Fd Root::open_regular(const std::string& path) const {
  const std::string outer = outer_path(path);
  struct stat status {};
  if (stat(outer.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return Fd(open(outer.c_str(), O_RDONLY | O_CLOEXEC));
}

std::optional<std::string> Root::read(const std::string& path, std::size_t limit) const {
  const Fd file = open_regular(path);
  if (!file) return std::nullopt;
  std::string content;
  while (content.size() < limit && read_some(file.get(), content)) {
  }
  content.resize(std::min(content.size(), limit));
  return content;
}

std::string Root::line(const std::string& path) const {
  return std::string(trim(read(path, 4096).value_or("")));
}

Strings Root::config_lines(const std::string& path) const {
  Strings lines;
  for (const auto& line : split(read(path).value_or(""), "\n"))
    if (const Strings words = split(before(line, "#")); !words.empty()) lines.push_back(join(words, " "));
  return lines;
}

Strings Root::list(const std::string& path) const {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(outer_path(path).c_str()), closedir);
  while (const dirent* entry = directory ? readdir(directory.get()) : nullptr)
    if (!one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
  sort_unique(names);
  return names;
}

Strings Root::glob(const std::string& pattern) const {
  Strings paths;
  for (const auto& name : list(dir_name(pattern)))
    if (fnmatch(base_name(pattern).c_str(), name.c_str(), FNM_PERIOD) == 0)
      paths.push_back(dir_name(pattern) + "/" + name);
  return paths;
}

bool Root::is_executable(const std::string& path) const {
  const std::string outer = outer_path(path);
  struct stat status {};
  if (stat(outer.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  // An image may be mounted noexec, which is not the image's fault.
  return is_live() ? access(outer.c_str(), X_OK) == 0 : (status.st_mode & 0111U) != 0;
}

std::optional<std::string> Root::which(const std::string& name, const std::string& search_path) const {
  if (contains(name, "/")) return is_executable(name) ? std::optional(name) : std::nullopt;
  for (const auto& directory : split(search_path, ":"))
    if (auto path = text("{}/{}", directory, name); is_executable(path)) return path;
  return std::nullopt;
}

}  // namespace cc
