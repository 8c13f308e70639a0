// Where an image may have MPIs: in the system's folders, under /opt, and wherever modulefiles point.
#include <unistd.h>

#include <filesystem>

#include "image/host.hpp"
#include "lib/base/mounts.hpp"

namespace cc::checks::image {
namespace {

constexpr int deepest_folder = 16;

// By the kernel's own list of the file systems that need a device. An overlay or tmpfs holds a diskless
// image.
Strings remote_mount_points() {
  Strings local_types{"overlay", "tmpfs", "ramfs", "rootfs", "zfs"};
  for (const auto& line : Root().config_lines("/proc/filesystems"))
    if (!line.starts_with("nodev")) local_types.push_back(line);
  Strings points;
  for (const MountEntry& mount : mount_table())
    if (mount.point != "/" && !has(local_types, mount.type)) points.push_back(mount.point);
  return points;
}

// `beside` has all the names in the same folder. conda's pkgs are unpacked, and not installed.
bool holds_no_installation(const std::string& name, const Strings& beside) {
  if (name == "pkgs") return has(beside, "conda-meta");
  if (name == "share") return has(beside, "bin") && has(beside, "lib");
  return name.starts_with(".") ||
         one_of(name, {"include", "doc", "man", "src", "node_modules", "conda-meta"});
}

class Search {
 public:
  Search(const Root& root, Clock::time_point deadline) : root_(root), deadline_(deadline) {
    if (root.is_live()) layout_.remote_points = remote_mount_points();
    layout_.planned_points = planned_mount_points(root);
    std::erase(layout_.planned_points, "/");  // that is the image itself
  }

  Layout run() {
    for (const char* folder : {"/usr/bin", "/bin"}) add_programs(folder);
    for (const char* parent : {"/usr/lib64/*", "/usr/lib/*"})
      for (const auto& prefix : root_.glob(parent))
        if (!is_remote(prefix) && root_.exists(prefix + "/bin")) add_programs(prefix + "/bin");
    const ModulePath module_path = system_module_path(root_);
    layout_.module_folders = module_path.folders;
    layout_.has_unknown_modules = !module_path.is_whole;
    for (const auto& folder : layout_.module_folders) read_modules(folder, 0);
    for (const char* tree : {"/opt", "/usr/local", "/usr/mpi", "/usr/lib64/mpi"}) walk(tree, 0);
    // The list grows while it is read.
    for (std::size_t next = 0; next < layout_.modules.size(); ++next) {
      const Modulefile module = layout_.modules[next];
      for (const auto& folder : module.modules) read_modules(folder, 0);
      for (const auto& folder : module.modules) add_once(layout_.module_folders, folder);
      for (const auto& folder : module.programs) add_programs(folder);
    }
    for (Modulefile& module : layout_.modules)
      for (const auto& folder : layout_.module_folders)
        if (module.path.starts_with(folder + "/") && folder.size() > module.folder.size())
          module.folder = folder;
    return std::move(layout_);
  }

 private:
  bool is_remote(const std::string& path) const {
    return any_in(layout_.remote_points, [&](const std::string& point) { return is_within(path, point); });
  }

  bool may_enter(const std::string& path, int depth) {
    layout_.is_partial |= Clock::now() > deadline_;
    return !layout_.is_partial && depth <= deepest_folder && !is_remote(path);
  }

  // To this process.
  bool is_closed(const std::string& path) {
    const auto real = root_.resolve(path);
    if (!real || access(root_.outside(*real).c_str(), R_OK) == 0) return false;
    layout_.closed_paths.push_back(path);
    return true;
  }

  void add_programs(const std::string& folder) {
    if (const auto real = is_remote(folder) ? std::nullopt : root_.resolve(folder))
      layout_.program_folders[folder] = *real;
  }

  // A tree such as /opt/ohpc may be a link. Deeper links lead to what is found anyway.
  bool follows(const std::string& path, int depth) const {
    const auto target = root_.link_target(path);
    if (!target) return true;
    return depth <= 1 && *target != "/" &&
           !is_remote(std::filesystem::path(dir_name(path)).append(*target).lexically_normal());
  }

  void walk(const std::string& folder, int depth) {
    if (!may_enter(folder, depth) || !follows(folder, depth)) return;
    const Strings names = root_.list(folder);
    if (names.empty() && errno == EACCES && is_closed(folder)) return;
    const bool is_another_image = has(names, "etc") && has(names, "usr") && has(names, "proc");
    for (const auto& name : is_another_image ? Strings{} : names) {
      const std::string path = folder + "/" + name;
      if (name == "bin")
        add_programs(path);
      else if (one_of(name, {"lib", "lib64"}))
        layout_.library_folders.push_back(path);
      else if (one_of(name, {"modulefiles", "moduledeps"}))
        read_modules(path, 0);
      else if (name == "modules" && root_.exists(path + "/all"))
        read_modules(path + "/all", 0);
      else if (!holds_no_installation(name, names))
        walk(path, depth + 1);
    }
  }

  void read_modules(const std::string& path, int depth) {
    constexpr std::size_t largest_modulefile = 256U << 10U;
    if (!may_enter(path, depth) || !seen_.insert(root_.resolve(path).value_or("")).second) return;
    if (is_closed(path)) return;
    if (const auto content = root_.read(path, largest_modulefile)) {
      if (starts_with_any(base_name(path), {".modulerc", ".version"}))
        layout_.module_aliases += *content;
      else if (auto module = parse_modulefile(path, *content))
        layout_.modules.push_back(std::move(*module));
      return;
    }
    // A version that begins with a dot is hidden from users, and other modules can still load it.
    for (const auto& name : root_.list(path))
      if (!one_of(name, {".git", ".svn", ".snapshot"})) read_modules(path + "/" + name, depth + 1);
  }

  const Root& root_;
  Clock::time_point deadline_;
  std::set<std::string> seen_;
  Layout layout_;
};

}  // namespace

Layout search_image(const Root& root, Clock::time_point deadline) { return Search(root, deadline).run(); }

bool is_mounted_later(const Root& root, const Layout& layout, const std::string& path) {
  const auto holds_path = [&](const std::string& point) { return is_within(path, point); };
  if (any_in(layout.remote_points, holds_path)) return true;
  if (any_in(layout.planned_points,
             [&](const std::string& point) { return holds_path(point) && root.list(point).empty(); }))
    return true;
  // A site's own tree, such as /sw or /cm/shared, has no package that could have been removed.
  if (holds_path("/usr") || holds_path("/opt") || root.exists(path)) return false;
  std::string existing = path;
  while (existing.size() > 1 && !root.exists(existing)) existing = dir_name(existing);
  return existing.size() <= 1 || root.list(existing).empty();
}

}  // namespace cc::checks::image
